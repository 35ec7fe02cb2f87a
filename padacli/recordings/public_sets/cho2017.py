"""Imagery of 52 subjects (Cho et al. 2017), published as trials of 7 s joined end to end."""

from padacli.recordings.public_set import MoabbRun, PublicSet

PUBLIC_SET = PublicSet(("Cho2017",), MoabbRun.break_between_trials)
