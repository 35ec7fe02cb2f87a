"""Recordings that are each of one class, which the name of the file or of its folder gives."""

import re
from pathlib import PurePosixPath

from padacli.errors import PadaError
from padacli.recordings.blocks import Block, mark_blocks
from padacli.recordings.identity import split_tokens
from padacli.signals.recording import Recording

_NUMBERING = re.compile(r"(trial|rep|take)?[-_ (]*[0-9][-_ ().:0-9]*$|^[0-9]+[-_ ]+", re.I)
_NUMBERED_CLASS = re.compile(r"(class|label|cond|condition|target)[-_ ]?[0-9]+", re.I)


def split_class(path: PurePosixPath, root_name: str, source: str) -> tuple[str, PurePosixPath]:
    """The class that the 'file' or 'folder' names, and the path with only what may name a subject, session or run.

    'S1/left_03.csv' gives 'left'. `path` counts from the folder `root_name`.
    """
    folders = [root_name, *path.parts[:-1]]
    file_tokens, name = split_tokens(path.name.removesuffix(".gz").rpartition(".")[0])
    if source == "folder":
        for index in reversed(range(len(folders))):
            tokens, name = split_tokens(folders[index])
            if name:
                folders[index] = tokens
                break
    else:
        numbered = _NUMBERED_CLASS.search(name)
        name = numbered[0] if numbered else _NUMBERING.sub("", name) or name
    if not name:
        raise PadaError(f"{path}: no class in the name of its {source}; give a pattern with {{class}} instead")
    return name, PurePosixPath(*folders[1:], f"{file_tokens}_{path.suffix}")  # a suffix needs some stem


def give_class(recording: Recording, name: str, trial_every: float | None) -> None:
    """Replace the recording's markers by trials of this class: its cut trials, or else one from its first sample on."""
    if recording.trial_span:
        recording.markers = [marker._replace(name=name) for marker in recording.markers]
        return
    recording.markers = []
    mark_blocks(recording, [Block(0, recording.n_samples, name)], trial_every)
