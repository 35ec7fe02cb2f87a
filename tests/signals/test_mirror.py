import pytest

from padacli.signals.mirror import find_mirror


@pytest.mark.parametrize(
    "classes",
    ["left,right", "LH,RH,rest", "left_hand,right_hand,subtraction", "Left arm,Right arm", "mi_left,mi_right,feet"],
)
def test_limbs_are_mirrored(classes):
    assert find_mirror(["C3", "C4"], classes.split(",")).classes[:2].tolist() == [1, 0]


@pytest.mark.parametrize(
    "classes",
    ["left,right,up,down", "arm_left,arm_right", "word_left,word_right", "attend left,attend right", "go_l,go_r"],
)
def test_directions_words_and_attention_are_not(classes):
    assert find_mirror(["C3", "C4"], classes.split(",")) is None
