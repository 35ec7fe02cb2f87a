"""Which trials fit which steps. A protocol is one class here; no other code asks for one by name."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from padacli.decoder import Decoder
from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.models.registry import find_handling, model_code, model_settings, unused_by_model, with_pretraining_changes
from padacli.settings import Settings
from padacli.settings.fields import Place
from padacli.signals.channels import parse_site
from padacli.signals.movements import starting_outputs
from padacli.signals.trials import Trials
from padacli.steps.calibration import Calibration
from padacli.storage.dataset import Dataset, FoldKey, FoldSummary
from padacli.storage.files import fingerprint
from padacli.storage.freshness import code_fingerprint, cohort_digest
from padacli.storage.run import (
    OWN_TRAINING_TRIALS,
    CohortInputs,
    PretrainedRecord,
    Run,
    read_decoder,
    read_pretrained_record,
)
from padacli.training.any_cap import read_any_cap_model
from padacli.training.candidates import stored_search, unused_by_search
from padacli.training.datasets import Datasets
from padacli.training.fitting import meet_subject
from padacli.training.pretrained import PretrainedRun, check_unseen
from padacli.training.pretraining import ANY_TASK, Pretraining, Start
from padacli.training.search import diary_path
from padacli.training.updating import EarlierRun, check_new_trials, updated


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

    @cached_property
    def subject_places(self) -> dict[str, int]:
        """The same over all tasks."""
        subjects = dict.fromkeys(key.subject for key in self.datasets.folds)
        return {subject: place for place, subject in enumerate(subjects)}


class Protocol:
    """Each subject's model learns from their own training trials."""

    name: ClassVar[str] = "subject"
    own_settings: ClassVar[tuple[str, ...]] = ()  # of the `train` section, that other protocols ignore
    uses_labels: ClassVar[bool] = True  # of the tested subject's training trials
    continues: ClassVar[bool] = False  # it starts from the subject's own earlier model

    def __init__(self, asked: Settings) -> None:
        self.settings = asked

    @property
    def run_name(self) -> str:
        """The run's folder, unless the user names one."""
        parts = [self.settings.train.label, self.suffix, "adaptive" if self.settings.train.adapt else ""]
        return "-".join(filter(None, parts))

    @property
    def suffix(self) -> str:
        """Of the run's name."""
        return ""

    @property
    def code(self) -> str:
        """The fingerprint of the code that would train."""
        return fingerprint(code_fingerprint("model"), model_code(self.settings.train.model))

    def stored_settings(self) -> dict[str, Any]:
        """By section, every setting that shapes a fit, apart from the seed, and no other."""
        stored = model_settings(self.settings)
        values = self.settings.train.model_dump(mode="json") | {
            "calibration": find_handling(self.settings.train).calibration
        }
        stored["train"] |= {name: values[name] for name in ("protocol", "adapt", *self.own_settings)}
        stored["train"] |= stored_search(self.settings)
        return stored

    def unused(self) -> dict[Place, str]:
        """The settings that would have no effect, each with the reason."""
        others = {name for kind in PROTOCOLS.values() for name in kind.own_settings} - set(self.own_settings)
        unused = unused_by_model(self.settings) | unused_by_search(self.settings)
        return unused | {("train", name): f"under protocol {self.name}" for name in others}

    def check_call(self, call: Call) -> None:
        """Refuse datasets or a run that the protocol cannot serve."""

    def check_replaceable(self, call: Call, stored: list[PretrainedRecord]) -> None:
        """Refuse to replace these pretrained models if they also serve subjects outside the call."""

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start | None:
        """The pretrained model that this fit starts from, if any."""
        return None

    def read_record(self, path: Path) -> PretrainedRecord:
        """Of a model that `start` gave."""
        return read_pretrained_record(path)

    def check_unseen(self, path: Path, pretrained: PretrainedRecord, dataset: Dataset, fold: FoldSummary) -> None:
        """Refuse a subject whose test trials that model may have learnt from."""
        check_unseen(path, pretrained, dataset, fold, is_member=False)

    def meet(self, path: Path, pretrained: PretrainedRecord, train: Trials) -> Decoder:
        """The subject's decoder, from the pretrained one and their training trials."""
        prior_variance = find_handling(self.settings.train).calibration
        if self.settings.train.sites:
            return read_any_cap_model(path).calibrated(train, prior_variance)
        if "calibration" in self.own_settings:
            calibration = Calibration(prior_variance, starting_outputs(train.classes, pretrained.classes))
            return meet_subject(read_decoder(path), train, calibration)
        return meet_subject(read_decoder(path), train)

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
    def suffix(self) -> str:
        return self.name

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
        everyone = [key for key in self._peers(call, tested) if key.fold == 0]
        return [key for key in everyone if self.group(call, key) != self.group(call, tested)]

    def check_call(self, call: Call) -> None:
        call.datasets.check_whole_cohort(self.name)
        if self.settings.train.sites and "search" in call.stored_settings["train"]:
            raise UsageError("a model on train.sites cannot be searched; search without sites first")
        unplaced = [name for name in self.settings.train.sites if parse_site(name) is None]
        if unplaced:
            raise UsageError(f"train.sites must be 10-05 names such as C3, not {listing(unplaced)}")

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start:
        name = self.group(call, tested)
        path = call.run.pretrained_path(self._task(tested), name, seed)
        if path not in call.pretrainings:
            call.pretrainings[path] = self._pretraining(call, tested, name, seed, self.with_test)
        return replace(call.pretrainings[path].start, cohort=self._cohort(call, tested.task))

    def check_unseen(self, path: Path, pretrained: PretrainedRecord, dataset: Dataset, fold: FoldSummary) -> None:
        if not self.settings.train.sites and list(fold.task.classes) != pretrained.classes:
            raise PadaError(
                f"its classes are not those of the others ({listing(pretrained.classes)}); preprocess with --events"
            )
        check_unseen(path, pretrained, dataset, fold, is_member=not self.with_test)

    def _task(self, tested: FoldKey) -> str:
        return ANY_TASK if self.settings.train.sites else tested.task

    def _peers(self, call: Call, tested: FoldKey) -> list[FoldKey]:
        """The folds that one model could learn from together with this one."""
        return [key for key in call.datasets.folds if self._task(key) == self._task(tested)]

    def _pretraining(self, call: Call, tested: FoldKey, name: str, seed: int, with_test: bool) -> Pretraining:
        members = {key: call.datasets.folds[key] for key in self.members(call, tested)}
        if not members:
            raise PadaError(f"no other subject has this task, so --protocol {self.name} has nothing to train on")
        task = self._task(tested)
        tasks = sorted({key.task for key in self._peers(call, tested)})
        if with_test == self.with_test:
            digests = [self._cohort(call, each)["digest"] for each in tasks]
        else:
            digests = [cohort_digest(members, each, (), with_test) for each in tasks]
        key = fingerprint(call.code, call.stored_settings, task, name, seed, *digests)
        return Pretraining(
            start=Start(call.run.pretrained_path(task, name, seed), key),
            task=task,
            name=name,
            seed=seed,
            members=members,
            with_test=with_test,
            one_scale=self.one_scale,
            prior_variance=call.stored_settings["train"].get("calibration"),
            diary=diary_path(call.run.folder, task, name, seed),
            settings=self.settings,
            stored_settings=call.stored_settings,
            code=call.code,
        )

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

    def check_call(self, call: Call) -> None:
        super().check_call(call)
        if "train.whiten" in call.stored_settings["train"].get("search", {}):
            raise UsageError("under loso, whiten decides what a model sees of its subject; train a run for each value")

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


_ALL_TRIALS = "all_trials"


class Pooled(_FromOthers):
    """One model of everyone. It is scored on its own members, so it takes their training trials alone.

    A second one, which is never scored on them, takes all their trials and serves `--from`.
    """

    name = "pooled"
    own_settings = ("sites",)
    with_test = False

    def __init__(self, asked: Settings) -> None:
        super().__init__(with_pretraining_changes(asked))

    def group(self, call: Call, key: FoldKey) -> str:
        return f"everyone_fold-{key.fold}"

    def cohort_subjects(self, call: Call) -> list[str]:
        return call.subjects

    def members(self, call: Call, tested: FoldKey) -> list[FoldKey]:
        peers = [key for key in self._peers(call, tested) if key.fold == tested.fold]
        return [key for key in peers if key.subject in call.subjects or not call.subjects]

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start:
        path = call.run.pretrained_path(self._task(tested), _ALL_TRIALS, seed)
        if path not in call.pretrainings and call.datasets.folds[tested].summary(tested).n_test:
            call.pretrainings[path] = self._pretraining(call, tested, _ALL_TRIALS, seed, with_test=True)
        return super().start(call, tested, seed)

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
    own_settings = ("groups", "calibration", "sites")

    def __init__(self, asked: Settings) -> None:
        super().__init__(with_pretraining_changes(asked))

    def group(self, call: Call, key: FoldKey) -> str:
        places = call.subject_places if self.settings.train.sites else call.places[key.task, 0]
        return f"without_group-{places[key.subject] % self.settings.train.groups + 1}"

    def target_data_used(self, fold: FoldSummary) -> str:
        return _IN_CALIBRATION

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        return f"the trials of all but one of {train['groups']} groups of subjects, each in turn,", _CALIBRATED


class FromPretrained(Protocol):
    """`--from`: another run's pretrained model, calibrated to each subject."""

    name = "--from"
    own_settings = ("calibration", "sites")
    source: ClassVar[type[PretrainedRun]] = PretrainedRun

    def __init__(self, asked: Settings) -> None:
        assert asked.train.base
        self.pretrained = self.source(asked.train.base)
        settings = self.pretrained.settings(asked)
        # A pooled run stores no calibration, and a model may have its own for pretraining.
        super().__init__(settings if self.continues else with_pretraining_changes(settings))

    @property
    def suffix(self) -> str:
        return "calibrated"

    def stored_settings(self) -> dict[str, Any]:
        stored = super().stored_settings()
        stored["train"]["base"] = self.pretrained.fingerprint
        return stored

    def check_call(self, call: Call) -> None:
        if self.pretrained.folder.resolve() == call.run.folder.resolve():
            raise UsageError(f"{call.run.folder} is the pretrained run itself; choose another --out")

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start:
        return self.pretrained.start(call.datasets.folds[tested].summary(tested), seed)

    def target_data_used(self, fold: FoldSummary) -> str:
        return _IN_CALIBRATION

    @staticmethod
    def describe(train: Mapping[str, Any]) -> tuple[str, str]:
        return "other people's trials", _CALIBRATED


class FromEarlier(FromPretrained):
    """`--from` a run of the subjects' own models: each is updated with their new training trials."""

    continues = True
    source = EarlierRun
    pretrained: EarlierRun

    @property
    def suffix(self) -> str:
        return "updated"

    def start(self, call: Call, tested: FoldKey, seed: int) -> Start:
        return self.pretrained.own_start(call.datasets.folds[tested].summary(tested), seed, list(call.subject_places))

    def read_record(self, path: Path) -> PretrainedRecord:
        return self.pretrained.records[path]

    def check_unseen(self, path: Path, pretrained: PretrainedRecord, dataset: Dataset, fold: FoldSummary) -> None:
        check_new_trials(path, pretrained, dataset, fold)

    def meet(self, path: Path, pretrained: PretrainedRecord, train: Trials) -> Decoder:
        return updated(read_decoder(path), pretrained, train, find_handling(self.settings.train).calibration)

    def target_data_used(self, fold: FoldSummary) -> str:
        return f"{OWN_TRAINING_TRIALS}, and those of their earlier model"


PROTOCOLS: dict[str, type[Protocol]] = {kind.name: kind for kind in (Protocol, LeaveOneSubjectOut, Pooled, Cohort)}


def protocol_kind(train: Mapping[str, Any]) -> type[Protocol]:
    """The protocol that `train` settings name, whether asked for or stored."""
    if train["protocol"] not in PROTOCOLS:
        raise UsageError(unknown("protocol", train["protocol"], PROTOCOLS))
    return FromPretrained if train.get("base") else PROTOCOLS[train["protocol"]]


def find_protocol(asked: Settings) -> Protocol:
    """The protocol that the settings ask for. Its own `settings` are the ones to train with."""
    base = asked.train.base
    if base and Run(base).has_models() and not Run(base).pretrained_records():
        return FromEarlier(asked)
    return protocol_kind(asked.train.model_dump())(asked)
