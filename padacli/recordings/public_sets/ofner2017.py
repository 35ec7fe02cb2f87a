"""Arm movements (Ofner et al. 2017). MOABB's two sessions are two tasks: one was executed, the other imagined."""

from padacli.recordings.public_set import MoabbRun, PublicSet


def _correct(run: MoabbRun) -> None:
    run.task = "executed" if "execution" in run.session_key else "imagined"


PUBLIC_SET = PublicSet(("Ofner2017",), _correct)
