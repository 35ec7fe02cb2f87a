"""Subject, session, run and task from a recording's path."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath, PurePosixPath

from padacli.errors import UsageError, unknown
from padacli.recordings.public_sets import parts_of_file

Parts = dict[str, str]
FIELDS = ("subject", "session", "run", "task")
CLASS = "class"  # a further field, where each recording is of one class

_START = r"(?<![a-z0-9])"
_TOKENS = {
    "subject": rf"{_START}(sub-[a-z0-9]+|(?:subject|subj|sub|participant|patient|pp|vp|[sp])[-_ ]?[0-9]+)",
    "session": r"(?<![a-z])(?:ses-([a-z0-9]+)|(?:session|sess|ses|day|visit)[-_ ]?([0-9]+))",
    "run": r"(?<![a-z])(?:run|block|r)[-_ ]?([0-9]+)",
    "task": rf"{_START}task-([a-z0-9]+)",
}
_DATE = re.compile(r"[0-9]{2,4}[-_.][0-9]{2}[-_.][0-9]{2,4}|[0-9]{8}")
_GENERIC_FOLDER = re.compile(r"(raw|eeg|data|recordings?|files|edf|cnt|[-_ ])+", re.I)


def recognise(paths: Sequence[PurePosixPath], root: PurePath) -> list[Parts]:
    """Parts for paths relative to the folder `root`. Runs that they do not number are absent."""
    parts = [parts_of_file(path.name) or _tokens(path) for path in paths]
    trails = [_trail(path) for path in paths]
    unnamed = [index for index, each in enumerate(parts) if "subject" not in each]
    # A folder that holds everyone, and still has folders inside, is not a subject.
    while unnamed and all(len(trails[i]) > 2 and trails[i][0] == trails[unnamed[0]][0] for i in unnamed):
        trails = [trail[1:] for trail in trails]
    # Several subjects' folders may lie below one that happens to be called P1/raw.
    is_one_persons = re.fullmatch(_TOKENS["subject"], root.name, re.I) or all(len(trails[i]) == 1 for i in unnamed)
    above = _named_above(root) if is_one_persons else {}
    for index in unnamed:
        parts[index] = {"subject": trails[index][0] or root.name} | above | parts[index]
    _sessions_from_folders(paths, parts)
    return parts


def named_subject(path: PurePosixPath) -> str | None:
    """The subject, if the path spells one out as in sub-01 or P07."""
    return _tokens(path).get("subject")


def split_tokens(name: str) -> tuple[str, str]:
    """What in a file's or folder's name spells out a subject, session, run or task; and the rest."""
    tokens = []
    for field in reversed(FIELDS):  # the subject last, since ses-S001 would pass for one
        tokens += [found[0] for found in re.finditer(_TOKENS[field], name, re.I)]
        name = re.sub(_TOKENS[field], "", name, flags=re.I)
    return "_".join(reversed(tokens)), _without_tokens(name)


def _named_above(root: PurePath) -> Parts:
    """Where the user points inside one subject's folder, as at VP07/Day 1, that subject and session."""
    parts: Parts = {}
    for name in reversed(root.parts):
        if re.fullmatch(_TOKENS["subject"], name, re.I):
            return parts | {"subject": name}
        session = re.search(_TOKENS["session"], name, re.I)
        if session:
            parts.setdefault("session", session[session.lastindex or 0])
        elif _without_tokens(name) and not _GENERIC_FOLDER.fullmatch(name) and not _DATE.fullmatch(name):
            break
    return {}


def _tokens(path: PurePosixPath) -> Parts:
    text = str(path.with_suffix(""))
    parts = {}
    # BIDS writes sessions like ses-S001, which would pass for a subject.
    outside_entities = re.sub(rf"{_START}(ses|task|acq)-[a-z0-9]+", "", text, flags=re.I)
    for field, token in _TOKENS.items():
        found = re.search(token, outside_entities if field == "subject" else text, re.I)
        if found:
            parts[field] = found[found.lastindex or 0]
    return parts


def _trail(path: PurePosixPath) -> list[str]:
    """The folders and the file name, less whatever is known not to name a subject."""
    folders = [_without_tokens(name) for name in path.parts[:-1] if not _GENERIC_FOLDER.fullmatch(name)]
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    return [*filter(None, folders), _without_tokens(stem)]


def _without_tokens(name: str) -> str:
    for field in FIELDS[1:]:
        name = re.sub(_TOKENS[field], "", name, flags=re.I)
    return re.sub(r"[-_](raw|eeg|epo)$", "", name, flags=re.I).strip("-_ ")


def _sessions_from_folders(paths: Sequence[PurePosixPath], parts: list[Parts]) -> None:
    """Where a subject's files lie in several folders that name no session, each folder is one."""
    folders: dict[str, dict[str, None]] = defaultdict(dict)
    keys = [re.sub(f"{_TOKENS['run']}|{_TOKENS['task']}", "", str(path.parent), flags=re.I) for path in paths]
    for key, each in zip(keys, parts, strict=True):
        folders[each["subject"]][key] = None
    for key, each in zip(keys, parts, strict=True):
        each.setdefault("session", str(list(folders[each["subject"]]).index(key) + 1))


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """'{subject}/*_{run}.cnt' as an expression for the end of a path. Neither * nor a field crosses a folder."""
    pieces = re.split(r"(\{[^{}]*\}|\*+)", pattern.replace("\\", "/").removeprefix("./"))
    if len(pieces) > 21:
        raise UsageError(f"pattern '{pattern[:60]}' has more than 10 fields and wildcards")
    expression = ""
    seen = set()
    for index, piece in enumerate(pieces):
        field = piece.strip("{ }").lower()
        if index % 2 == 0:
            expression += re.escape(piece)
        elif piece.startswith("*"):
            expression += "[^/]*?" if piece == "*" else ".*?"
        elif field not in (*FIELDS, CLASS):
            raise UsageError(f"pattern: {unknown('field', field, (*FIELDS, CLASS))}")
        else:
            expression += f"(?P={field})" if field in seen else f"(?P<{field}>[^/]+?)"
            seen.add(field)
    if "subject" not in seen:
        raise UsageError(f"pattern '{pattern}' needs {{subject}}")
    return re.compile(rf"(?:^|/){expression}$", re.I)
