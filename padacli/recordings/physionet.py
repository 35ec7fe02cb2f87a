"""PhysioNet's motor movement and imagery study, where T1 and T2 change meaning with the run."""

from padacli.signals.recording import Classes

_HANDS: Classes = {"left_hand": ("T1",), "right_hand": ("T2",)}
_FISTS_AND_FEET: Classes = {"both_fists": ("T1",), "both_feet": ("T2",)}

# In the order of runs 3 to 6; runs 7 to 10 and 11 to 14 repeat it.
TASKS = {
    "executed-left-right": _HANDS,
    "imagined-left-right": _HANDS,
    "executed-fists-feet": _FISTS_AND_FEET,
    "imagined-fists-feet": _FISTS_AND_FEET,
}
BASELINE = "baseline"  # runs 1 and 2, which have no trials


def task_of_run(run: int) -> str:
    return BASELINE if run < 3 else list(TASKS)[(run - 3) % 4]
