"""Which trials fit which steps. A protocol is one class here; no other code asks for one by name."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from padacli.decoder import Decoder
from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.models.registry import find_handling, model_code, model_settings, unused_by_model, with_pretraining_changes
from padacli.settings import Settings
from padacli.settings.fields import Place
from padacli.signals.trials import Trials
from padacli.steps.calibration import Calibration
from padacli.storage.dataset import FoldKey, FoldSummary
from padacli.storage.files import fingerprint
from padacli.storage.freshness import code_fingerprint, cohort_digest
from padacli.storage.run import OWN_TRAINING_TRIALS, CohortInputs, PretrainedRecord, Run
from padacli.training.datasets import Datasets
from padacli.training.fitting import meet_subject
from padacli.training.pretrained import PretrainedRun, check_unseen
from padacli.training.pretraining import Pretraining, Start


@dataclass
class Call:
    """What one call of `train` works on."""

    run: Run
    datasets: Datasets
    subjects: list[str]  # --subjects; empty for all
    stored_settings: dict[str, Any]
    code: str
    pretrainings: dict[Path, Pretraining] = field(default_factory=dict)  # filled as the protocol finds them needed
    cohorts: dict[str, CohortInputs] = field(default_factory=dict)  # by task

    @cached_property
    def places(self) -> dict[tuple[str, int], dict[str, int]]:
        """For each task and fold, the subjects that have it, each with their place among them."""
        places: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
        for key in self.datasets.folds:
            places[key.task, key.fold][key.subject] = len(places[key.task, key.fold])
        return places


class Protocol:
    """Each subject's model learns from their own training trials."""

    name: ClassVar[str] = "subject"
    own_settings: ClassVar[tuple[str, ...]] = ()  # of the `train` section, that other protocols ignore
    uses_labels: ClassVar[bool] = True  # of the tested subject's training trials

    def __init__(self, asked: Settings) -> None:
        self.settings = asked

    @property
    def run_name(self) -> str:
        """The run's folder, unless the user names one."""
        return self.settings.train.model

    @property
    def code(self) -> str:
        """The fingerprint of the code that would train."""
        return fingerprint(code_fingerprint("model"), model_code(self.settings.train.model))

    def stored_settings(self) -> dict[str, Any]:
        """By section, every setting that shapes a fit, apart from the seed, and no other."""
        stored = model_settings(self.settings)
        values = self.settings.train.model_dump() | {"calibration": find_handling(self.settings.train).calibration}
        stored["train"] |= {name: values[name] for name in ("protocol", *self.own_settings)}
        return stored

    def unused(self) -> dict[Place, str]:
        """The settings that would have no effect, each with the reason."""
        others = {name for kind in PROTOCOLS.values() for name in kind.own_settings} - set(self.own_settings)
        return unused_by_model(self.settings) | {("train", name): f"under protocol {self.name}" for name in others}

    def check_call(self, call: Call) -> None:
        """Refuse datasets or a run that the protocol cannot serve."""

    def check_replaceable(self, call: Call, stored: list[PretrainedRecord]) -> None:
        """Refuse to replace these pretrained models if they also serve subjects outside the call."""

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start | None:
        """The pretrained model that this fit starts from, if any."""
        return None

    def meet(self, shared: Decoder, pretrained: PretrainedRecord, fold: FoldSummary, train: Trials) -> Decoder:
        """The subject's decoder, from the pretrained one and their training trials."""
        raise NotImplementedError

    def target_data_used(self, fold: FoldSummary) -> str:
        """What a model sees of the subject that it is scored on."""
        return OWN_TRAINING_TRIALS

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        """For a methods text, from the stored settings: what the model was fitted to, and what followed."""
        return "each subject's own trials", ""


class _FromOthers(Protocol):
    """Models that learn from several subjects of the datasets at hand."""

    with_test: ClassVar[bool] = True  # the members' test trials train too, as the model is never scored on them

    @property
    def run_name(self) -> str:
        return f"{self.settings.train.model}-{self.name}"

    @property
    def one_scale(self) -> bool:
        """Whether all subjects are z-scored together."""
        return False

    def group(self, call: Call, key: FoldKey) -> str:
        """The name of the shared model that serves this fold."""
        raise NotImplementedError

    def cohort_subjects(self, call: Call) -> list[str]:
        """Those that any of the run's models may learn from; empty for all."""
        return []

    def members(self, call: Call, tested: FoldKey) -> list[FoldKey]:
        """All who are not served by the same model. Any one fold holds all of a subject's trials."""
        everyone = [FoldKey(subject, tested.task, 0) for subject in call.places[tested.task, 0]]
        return [key for key in everyone if self.group(call, key) != self.group(call, tested)]

    def check_call(self, call: Call) -> None:
        call.datasets.check_whole_cohort(self.name)

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start:
        name = self.group(call, tested)
        path = call.run.pretrained_path(tested.task, name, seed)
        if path not in call.pretrainings:
            members = {key: call.datasets.folds[key] for key in self.members(call, tested)}
            if not members:
                raise PadaError(f"no other subject has this task, so --protocol {self.name} has nothing to train on")
            cohort = self._cohort(call, tested.task)
            key = fingerprint(call.code, call.stored_settings, tested.task, name, seed, cohort["digest"])
            call.pretrainings[path] = Pretraining(
                start=Start(path, key, cohort),
                task=tested.task,
                name=name,
                seed=seed,
                members=members,
                with_test=self.with_test,
                one_scale=self.one_scale,
                settings=self.settings,
                stored_settings=call.stored_settings,
                code=call.code,
            )
        return call.pretrainings[path].start

    def meet(self, shared: Decoder, pretrained: PretrainedRecord, fold: FoldSummary, train: Trials) -> Decoder:
        if train.classes != pretrained.classes:
            raise PadaError(
                f"its classes are not those of the others ({listing(pretrained.classes)}); preprocess with --events"
            )
        check_unseen(pretrained, fold, is_member=not self.with_test)
        return meet_subject(shared, train, _calibration(self, pretrained, train))

    def _cohort(self, call: Call, task: str) -> CohortInputs:
        if task not in call.cohorts:
            folds = call.datasets.folds
            # A copy without test groups trains models that the whole dataset may then score.
            with_test = self.with_test and any("test" in dataset.sides(key) for key, dataset in folds.items())
            call.cohorts[task] = CohortInputs(
                datasets={call.run.link_to(each.path): each.state for each in call.datasets.files},
                subjects=self.cohort_subjects(call),
                with_test=with_test,
                digest=cohort_digest(folds, task, self.cohort_subjects(call), with_test),
            )
        return call.cohorts[task]


class LeaveOneSubjectOut(_FromOthers):
    """Each subject is scored by a model of all the others."""

    name = "loso"
    uses_labels = False

    @property
    def one_scale(self) -> bool:
        return not find_handling(self.settings.train).whiten

    def group(self, call: Call, key: FoldKey) -> str:
        return f"without_{key.subject}"

    def target_data_used(self, fold: FoldSummary) -> str:
        if not self.one_scale:
            return "their unlabelled training trials, for Euclidean alignment"
        if fold.quality.ica_removed:
            return "nothing, though ICA was fitted on their unlabelled training trials"
        return "nothing"

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        return "the other subjects' trials" + ("" if train["whiten"] else ", z-scored together,"), ""


class Pooled(_FromOthers):
    """One model of everyone. It is scored on its own members, so it takes their training trials alone."""

    name = "pooled"
    with_test = False

    def __init__(self, asked: Settings) -> None:
        super().__init__(with_pretraining_changes(asked))

    def group(self, call: Call, key: FoldKey) -> str:
        return f"everyone_fold-{key.fold}"

    def cohort_subjects(self, call: Call) -> list[str]:
        return call.subjects

    def members(self, call: Call, tested: FoldKey) -> list[FoldKey]:
        subjects = [
            name for name in call.places[tested.task, tested.fold] if name in call.subjects or not call.subjects
        ]
        return [tested._replace(subject=name) for name in subjects]

    def check_replaceable(self, call: Call, stored: list[PretrainedRecord]) -> None:
        lost = {name: None for record in stored for name in record.subjects if name not in call.subjects}
        if call.subjects and lost:
            raise UsageError(
                f"{call.run.folder} is one model that also serves {listing(lost, most=3)}; "
                "overwrite it without --subjects, or choose another --out"
            )

    def target_data_used(self, fold: FoldSummary) -> str:
        return f"{OWN_TRAINING_TRIALS}, pooled with the others'"

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        return "all subjects' training trials together", ""


_CALIBRATED = "then calibrated on the subject's training trials"
_IN_CALIBRATION = f"{OWN_TRAINING_TRIALS}, in calibration only"


class Cohort(_FromOthers):
    """Groups of subjects are held out in turn from pretraining, and each member is then calibrated."""

    name = "cohort"
    own_settings = ("groups", "calibration")

    def __init__(self, asked: Settings) -> None:
        super().__init__(with_pretraining_changes(asked))

    def group(self, call: Call, key: FoldKey) -> str:
        return f"without_group-{call.places[key.task, 0][key.subject] % self.settings.train.groups + 1}"

    def target_data_used(self, fold: FoldSummary) -> str:
        return _IN_CALIBRATION

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        return f"the trials of all but one of {train['groups']} groups of subjects, each in turn,", _CALIBRATED


class FromPretrained(Protocol):
    """`--from`: another run's pretrained model, calibrated to each subject."""

    name = "--from"
    own_settings = ("calibration",)

    def __init__(self, asked: Settings) -> None:
        assert asked.train.base
        self.pretrained = PretrainedRun(asked.train.base)
        super().__init__(self.pretrained.settings(asked))

    @property
    def run_name(self) -> str:
        return f"{self.settings.train.model}-calibrated"

    def stored_settings(self) -> dict[str, Any]:
        stored = super().stored_settings()
        stored["train"]["base"] = self.pretrained.fingerprint
        return stored

    def check_call(self, call: Call) -> None:
        if self.pretrained.folder.resolve() == call.run.folder.resolve():
            raise UsageError(f"{call.run.folder} is the pretrained run itself; choose another --out")

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start:
        return self.pretrained.start(call.datasets.folds[tested].summary(tested), seed)

    def meet(self, shared: Decoder, pretrained: PretrainedRecord, fold: FoldSummary, train: Trials) -> Decoder:
        check_unseen(pretrained, fold, is_member=False)
        return meet_subject(shared, train, _calibration(self, pretrained, train))

    def target_data_used(self, fold: FoldSummary) -> str:
        return _IN_CALIBRATION

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        return "other people's trials", _CALIBRATED


PROTOCOLS: dict[str, type[Protocol]] = {kind.name: kind for kind in (Protocol, LeaveOneSubjectOut, Pooled, Cohort)}


def protocol_kind(train: Mapping[str, Any]) -> type[Protocol]:
    """The protocol that `train` settings name, whether asked for or stored."""
    if train["protocol"] not in PROTOCOLS:
        raise UsageError(unknown("protocol", train["protocol"], PROTOCOLS))
    return FromPretrained if train.get("base") else PROTOCOLS[train["protocol"]]


def find_protocol(asked: Settings) -> Protocol:
    """The protocol that the settings ask for. Its own `settings` are the ones to train with."""
    return protocol_kind(asked.train.model_dump())(asked)


def _calibration(protocol: Protocol, pretrained: PretrainedRecord, train: Trials) -> Calibration | None:
    if "calibration" not in protocol.own_settings:
        return None
    outputs = [name.casefold() for name in pretrained.classes]
    prior_variance = find_handling(protocol.settings.train).calibration
    return Calibration(prior_variance, [outputs.index(name.casefold()) for name in train.classes])
