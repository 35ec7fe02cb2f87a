"""The BEETL competition's two sets, which MOABB makes by joining cut trials."""

from padacli.recordings.public_set import MoabbRun, PublicSet

PUBLIC_SET = PublicSet(("Beetl2021_A", "Beetl2021_B"), MoabbRun.break_between_trials)
