"""Another run's base models, as the start for new subjects."""

from collections.abc import Sequence
from pathlib import Path

from padacli.errors import PadaError, UsageError, listing
from padacli.settings import Settings
from padacli.storage.dataset import FoldSummary
from padacli.storage.files import fingerprint
from padacli.storage.run import BaseRecord, Run
from padacli.training.bases import BaseLink

# They say how a base is made, and do no harm in a script that also calibrates.
_IGNORED = {"protocol", "groups", "epochs"}


class Pretrained:
    def __init__(self, folder: Path) -> None:
        self.folder, self.records = folder, Run(folder).base_records()
        if not self.records:
            raise PadaError(f"{folder}: no pretrained model here; `pada train DATA.h5 --protocol pooled` makes one")
        # Of whom it knows; more seeds leave it the same base.
        self.fingerprint = fingerprint(
            sorted({fingerprint(each.task, each.subjects) for each in self.records.values()})
        )

    def settings(self, asked: Settings) -> Settings:
        """The base's own, with the seeds and the calibration that were asked for."""
        stored = next(iter(self.records.values())).settings
        inherited = {section: dict(values) for section, values in stored.items() if section != "preprocess"}
        for section, values in inherited.items():
            given = getattr(asked, section).model_dump(mode="json", exclude_unset=True, exclude_none=True)
            for name in sorted(given.keys() & values.keys() - _IGNORED - {"calibration"}):
                if given[name] != values[name]:
                    raise UsageError(
                        f"{self.folder} was pretrained with {name} {values[name]}, not {given[name]}; leave it unset"
                    )
        seeds = sorted({record.seed for record in self.records.values()})
        own = asked.train.model_dump(include={"seeds", "calibration"}, exclude_unset=True, exclude_none=True)
        if absent := [seed for seed in own.get("seeds", ()) if seed not in seeds]:
            raise UsageError(f"{self.folder} has seeds {listing(seeds)}, not {listing(absent)}")
        inherited["train"] |= {"base": self.folder, "seeds": seeds} | own
        return Settings.model_validate(asked.model_dump(include={"noise"}) | inherited)

    def link(self, fold: FoldSummary, seed: int) -> BaseLink:
        """The first base of the fold's task that has not met its subject."""
        suited = {path: each for path, each in self.records.items() if each.seed == seed and _fits(each, fold)}
        if len({each.task for each in suited.values()}) > 1:
            suited = {path: each for path, each in suited.items() if each.task == fold.key.task}
        if not suited:
            offered = dict.fromkeys(f"{each.task} ({listing(each.classes)})" for each in self.records.values())
            raise PadaError(
                f"its task and classes ({listing(fold.task.classes)}) match none of {self.folder}: "
                f"{listing(offered)}; name them alike with --events"
            )
        path = next((path for path, each in suited.items() if not met_as(each, fold)), next(iter(suited)))
        return BaseLink(path, suited[path].key)


def met_as(base: BaseRecord, fold: FoldSummary) -> Sequence[str]:
    """The base's subjects who have this subject's name or one of their recordings."""
    name, hashes = fold.key.subject.casefold(), set(fold.input_hashes)
    return [other for other, theirs in base.subjects.items() if other.casefold() == name or hashes.intersection(theirs)]


def _fits(base: BaseRecord, fold: FoldSummary) -> bool:
    return sorted(map(str.casefold, base.classes)) == sorted(map(str.casefold, fold.task.classes))
