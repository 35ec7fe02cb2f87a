"""Every setting once: its type, its default and one line of help."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, PrivateAttr

from padacli.errors import UsageError
from padacli.settings.fields import Place, Section
from padacli.settings.models import MattSettings, Options, PadaPlusSettings, PadaSettings, SsvepSettings, XdawnSettings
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
    ssvep: SsvepSettings = Field(default_factory=SsvepSettings)
    xdawn: XdawnSettings = Field(default_factory=XdawnSettings)
    options: Options = Field(default_factory=Options)
    noise: NoiseSettings = Field(default_factory=NoiseSettings)
    study: StudySettings = Field(default_factory=StudySettings)

    _insisted: set[Place] = PrivateAttr(default_factory=set)  # set for this very call, and so meant to have an effect

    def changed(self, section: str, **values: Any) -> Self:
        """A copy with these values in one section. They are not validated."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def unused_in(self, *sections: str) -> dict[Place, str]:
        """What `unused` says of each of these sections."""
        return {(own, name): why for own in sections for name, why in getattr(self, own).unused().items()}

    def insists_on(self, place: Place) -> bool:
        """Whether the user set this for this very call, rather than in a file that also serves others."""
        return place in self._insisted

    def refuse_unused(self, unused: Mapping[Place, str]) -> None:
        """Raise if the user insists on a setting that would do nothing."""
        for (section, name), why in unused.items():
            if self.insists_on(("train", "search")) and section == "search":
                raise UsageError(
                    f"--search {name}: {why}" if "unknown" in why else f"--search {name} has no effect {why}"
                )
            if self.insists_on((section, name)) and section == "options":
                raise UsageError(why)
            if self.insists_on((section, name)):
                raise UsageError(f"{section}.{name} has no effect {why}; leave it unset")


SECTIONS: dict[str, Any] = {name: field.annotation for name, field in Settings.model_fields.items()}
