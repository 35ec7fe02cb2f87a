"""What a column holds, by its title."""

import re
from enum import Enum, auto

from padacli.recordings.unstated import LEFT_OUT
from padacli.signals.channels import parse_site


class Role(Enum):
    """What a column is for."""

    SITE = auto()  # EEG, with the name of its place
    NUMBERED = auto()  # EEG, with only a number
    SENSOR = auto()  # a channel that is not on the scalp
    CLOCK = auto()
    COUNTER = auto()
    TRIAL = auto()  # the number of the trial
    RATE = auto()
    MARKER = auto()  # 0 or empty between markers
    TRIGGER = auto()  # a hardware line, whose codes may take time to settle
    LABEL = auto()  # a class on each row; 0 may be one
    VALID = auto()  # 0 where the device made a sample up
    INTERPOLATED = auto()  # the reverse
    IGNORED = auto()
    UNKNOWN = auto()


# Matched in this order against the title in lower case, without its unit, spaces and punctuation.
_PATTERNS = {
    Role.NUMBERED: r"(eeg|raw)?(eeg|ch|chan|channel|exgchannel|electrode)[0-9]*",
    Role.RATE: r"sampl(e|ing)(rate|freq|frequency)|fs|sfreq|srate",
    Role.CLOCK: r"t|ms|sec(onds?)?|clock|(date|unix|lsl|elapsed)time(s|ms)?|date|.*timestamps?"
    r"|times?(stamps?)?(s|sec|seconds|ms|us|lsl|unix|utc|formatted|[0-9]+hz)?",
    Role.COUNTER: r"(eeg)?counter|index|idx|n|row|(sample|packet|package|frame)s?(index|idx|id|no|num|number|count)?",
    Role.TRIAL: r"(trial|epoch)s?(id|no|nr|num|number|index|idx)?",
    Role.MARKER: r"(software|hardware|eeg)?markers?([0-9]*|channel|value|valueint|hardware|code|name|id)|mark|mrk"
    r"|events?(ids?|codes?|types?|names?|markers?)?|stim(ulus|uli)?(code|id)?|cue|elements|annotations?",
    Role.TRIGGER: r"trig(gers?)?[0-9]*|trg|status|sti[0-9]*",
    Role.LABEL: r"(class|true)?labels?|class(es|id|name)?|target|condition|trialtype",
    Role.VALID: r"validation(indicator)?",
    Role.INTERPOLATED: r"(eeg)?interpolated",
    Role.SENSOR: r"(eeg|raw)?([hv]?eog|[hv]eo|e[ckm]g|exg).*|[ma][12]|(right|left)aux|aux(right|left)",
    Role.IGNORED: r"(acc|gyr|mag|aux|analog|digital|batter|ppg|optic|hsi|headband|heart|mellow|concentration|other"
    r"|notused|unnamed|impedance|marker|event|delta|theta|alpha|beta|gamma|cq|eq|pow|pm|mot|eegraw|rawcq|eegbatt).*"
    r"|(subject|participant|session|run|block)(id|no|number)?|sync",
}
_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$|[ _]([uµμm]V)$")
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}


def channel_name(title: str) -> str:
    """'RAW_TP9', 'EEG.AF3' and 'C3 (uV)' without what the device adds."""
    name = _UNIT.sub("", title)
    bare = re.sub(r"^(RAW|EEG)[._ ]", "", name, flags=re.I)
    return bare if parse_site(bare) else name


def role_of(title: str) -> Role:
    """By the titles that devices, toolboxes and people use."""
    if title == LEFT_OUT:
        return Role.IGNORED
    if parse_site(channel_name(title)):
        return Role.SITE
    key = re.sub(r"[\W_]", "", _UNIT.sub("", title).lower())
    return next((role for role, pattern in _PATTERNS.items() if re.fullmatch(pattern, key)), Role.UNKNOWN)


def clock_unit(title: str) -> float | None:
    """Seconds per unit, if the title of a clock names one."""
    return _SECONDS.get(re.split(r"[\W_]+", title.lower().strip(")] "))[-1])
