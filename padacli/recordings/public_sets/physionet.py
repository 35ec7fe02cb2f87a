"""PhysioNet's motor movement and imagery study, where T1 and T2 change meaning with the run."""

import re

from padacli.recordings.public_set import MoabbRun, PublicSet
from padacli.signals.recording import Classes

_HANDS: Classes = {"left_hand": ("T1",), "right_hand": ("T2",)}
_FISTS_AND_FEET: Classes = {"both_fists": ("T1",), "both_feet": ("T2",)}

# In the order of runs 3 to 6; runs 7 to 10 and 11 to 14 repeat it.
_TASKS = {
    "executed-left-right": _HANDS,
    "imagined-left-right": _HANDS,
    "executed-fists-feet": _FISTS_AND_FEET,
    "imagined-fists-feet": _FISTS_AND_FEET,
}
_BASELINE = "baseline"  # runs 1 and 2
_OWN_MARKERS = {"rest": "T0", "left_hand": "T1", "hands": "T1", "right_hand": "T2", "feet": "T2"}


def _task_of_run(run: int) -> str:
    return _BASELINE if run < 3 else list(_TASKS)[(run - 3) % 4]


def _parts_of_file(name: str) -> dict[str, str]:
    found = re.fullmatch(r"(S[0-9]{3})R(0[1-9]|1[0-4])\.edf", name, re.I)
    if not found:
        return {}
    return {"subject": found[1].upper(), "session": "1", "run": found[2], "task": _task_of_run(int(found[2]))}


def _as_in_its_own_files(run: MoabbRun) -> None:
    run.run = (run.dataset.hand_runs + run.dataset.feet_runs)[run.run - 1]
    run.task = _task_of_run(run.run)
    run.rename_markers(_OWN_MARKERS)
    run.recording.classes = None
    run.recording.task_seconds = None


PUBLIC_SET = PublicSet(("PhysionetMI",), _as_in_its_own_files, _parts_of_file, tasks={**_TASKS, _BASELINE: {}})
