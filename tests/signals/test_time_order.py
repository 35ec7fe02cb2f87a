import numpy as np
import pytest

from padacli.signals.time_order import folds_in_time, is_blocked, later_blocks, later_runs, overlapping


@pytest.mark.parametrize(("block", "n_blocks"), [(6, 2), (20, 2), (5, 8), (10, 4), (4, 12)])
def test_classes_in_blocks_are_recognised(block, n_blocks):
    assert is_blocked(np.repeat(np.arange(n_blocks) % 2, block))


def test_shuffled_and_alternating_classes_are_not_blocked():
    rng = np.random.default_rng(0)
    orders = [np.arange(40) % 2, np.arange(40) % 2, np.arange(60) % 4, np.arange(200) % 6 == 0]
    shuffled = [rng.permutation(order).astype(int) for order in orders for _ in range(50)]
    assert sum(map(is_blocked, shuffled)) <= 1
    assert not is_blocked(np.arange(40) % 2)


def test_whole_later_runs_are_held_out_if_every_class_is_on_both_sides():
    runs = np.repeat([0, 1, 2, 3], 4)
    assert later_runs(np.arange(16) % 2, runs, 0.3).tolist() == (runs == 3).tolist()
    assert later_runs(runs % 2, runs, 0.1).tolist() == (runs >= 2).tolist()
    assert later_runs(runs // 2, runs, 0.5) is None


def test_whole_later_blocks_are_held_out_unless_a_class_has_only_one():
    blocks = np.repeat(np.arange(6), 5)
    assert later_blocks(blocks % 2, 0.3).tolist() == (blocks >= 4).tolist()
    assert later_blocks(np.repeat([0, 1, 0], 5), 0.5) is None


def test_folds_hold_each_trial_out_once_and_keep_blocks_whole():
    blocks = np.repeat(np.arange(8), [5, 9, 7, 5, 8, 6, 5, 9])
    folds = folds_in_time(blocks % 2, 4)
    assert [set(blocks[fold]) for fold in folds] == [{0, 1}, {2, 3}, {4, 5}, {6, 7}]
    assert (np.sum(folds, axis=0) == 1).all()
    assert np.flatnonzero(folds_in_time(np.arange(12) % 2, 3)[1]).tolist() == [4, 5, 6, 7]


def test_trials_that_only_touch_do_not_overlap():
    found = overlapping(np.array([0, 1, 19, 20]), np.array([10]), 10)
    assert found.tolist() == [False, True, True, False]
