"""Every setting once: its type, its default and one line of help."""

from inspect import get_annotations

from pydantic import Field

from padacli.settings.fields import Section
from padacli.settings.models import MattSettings, PadaPlusSettings, PadaSettings
from padacli.settings.noise import NoiseSettings
from padacli.settings.preprocess import PreprocessSettings
from padacli.settings.study import StudySettings
from padacli.settings.train import TrainSettings


class Settings(Section):
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    pada: PadaSettings = Field(default_factory=PadaSettings)
    pada_plus: PadaPlusSettings = Field(default_factory=PadaPlusSettings)
    matt: MattSettings = Field(default_factory=MattSettings)
    noise: NoiseSettings = Field(default_factory=NoiseSettings)
    study: StudySettings = Field(default_factory=StudySettings)


SECTIONS: dict[str, type[Section]] = get_annotations(Settings)
