"""What a class's name says was imagined."""

import re
from collections.abc import Sequence

NO_OUTPUT = -1

_FILLERS = r"imagin(?:ed|ery|ation|e)|imagery|motor|movement|move|grasp(?:ing)?|class|cue|mi"
_MEANINGS = {
    "left_hand": r"(?:hand|fist)?(?:left|l)(?:hand|fist|h)?",
    "right_hand": r"(?:hand|fist)?(?:right|r)(?:hand|fist|h)?",
    "rest": r"rest(?:ing)?(?:state)?|idle|relax(?:ed|ation)?|baseline|nothing|neutral|no(?:ne)?",
}
_NO_HAND = r"(?:both|left|right)?(?:feet|foot|legs?|toes?|tongue)"


def movement(name: str) -> str:
    """'left', 'LH' and 'Imagine left fist' are all left_hand, and 'idle' is rest. Other names stay, in lower case."""
    letters = _letters(name)
    return next((meaning for meaning, form in _MEANINGS.items() if re.fullmatch(form, letters)), name.casefold())


def starting_outputs(classes: Sequence[str], known: Sequence[str]) -> list[int]:
    """For each class, the one among `known` to start from, or NO_OUTPUT.

    Feet and tongue start from rest if they are not known themselves, since they too leave the hand areas idle.
    """
    meanings = [movement(name) for name in known]
    outputs = []
    for name in classes:
        meaning = movement(name)
        if meaning not in meanings and re.fullmatch(_NO_HAND, _letters(name)):
            meaning = "rest"
        outputs.append(meanings.index(meaning) if meaning in meanings else NO_OUTPUT)
    return outputs


def _letters(name: str) -> str:
    words = re.findall(r"[^\W_]+", name.casefold())
    return "".join(word for word in words if not re.fullmatch(_FILLERS, word))
