"""The steps that bring a subject with any cap to a model pretrained with the `sites` setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError, listing
from padacli.settings.train import FEW_TRIALS
from padacli.signals.caps import mirror_partners, motor_distances, site_weights
from padacli.signals.movements import movement, starting_outputs
from padacli.signals.trials import Band, Trials
from padacli.steps.alignment import EuclideanAlignment
from padacli.steps.band_covariances import BandCovariances
from padacli.steps.calibration import Calibration, starting_weight
from padacli.steps.classifier import Classifier
from padacli.steps.drift_correction import DriftCorrection
from padacli.steps.input_filter import InputFilter
from padacli.steps.motor_cap import MotorCap
from padacli.steps.running_alignment import RunningAlignment
from padacli.steps.site_map import SiteMap
from padacli.steps.step import Step, fit_steps
from padacli.steps.threshold import Threshold
from padacli.steps.window import Window
from padacli.storage import shipped
from padacli.storage.run import read_decoder, read_pretrained_record

_RELEVANT = 0.9  # radians from the motor strip; the SD of an electrode's weight in calibration
_UNPLACED = 0.5  # the weight of an electrode without a position
_MODEL_SHARE = 1.5  # of the prior variance, for the model's features
_SUBJECT_SHARE = 3.0  # and for those of the subject's own electrodes
_CENTRED = 4  # trials that the model's own threshold counts for, without calibration
_LOWEST_RATE = 64.0  # Hz
_SAMPLES_PER_CYCLE = 2.1
_SHARED_BY_HANDS = 0.3  # of the prior variance, for what both hemispheres share, once there are more than few trials
_MU = (9.0, 13.0)  # Hz


@dataclass(frozen=True)
class AnyCapModel:
    """A pretrained classifier, and where and when it reads a trial."""

    classifier: Classifier
    sites: list[str]
    window: Sequence[float]
    band: Band

    def calibrated(self, trials: Trials, prior_variance: float) -> Decoder:
        """Aligned to the subject of these labelled trials, and with its last layer refitted to them."""
        outputs = starting_outputs(trials.classes, self.classifier.shape.classes)
        return self.recalibrated(trials, MotorCap(self.sites).fit(trials), Calibration(prior_variance, outputs))

    def recalibrated(self, trials: Trials, cap: MotorCap, calibration: Calibration) -> Decoder:
        """The same on the electrodes of an earlier day, adding to what `calibration` has learnt."""
        narrowing = self._narrowing(trials, cap)
        aligning = [EuclideanAlignment(), site_map(cap)]
        aligned = fit_steps(aligning, Decoder(narrowing).transform(trials))
        classifier = self.classifier.giving_features()
        distances = motor_distances(cap.places)
        relevance = np.where(np.isinf(distances), _UNPLACED, np.exp(-np.square(distances / _RELEVANT) / 2))
        covariances = BandCovariances(relevance, mirror_partners(cap.places))
        scores = fit_steps([covariances], classifier.transform(aligned))
        n_trials = len(trials) + len(calibration.labels)
        calibration.block_shares = _block_shares(len(scores.features), trials.classes, n_trials, covariances.partners)
        return Decoder([*narrowing, *aligning, classifier, covariances, calibration.fit(scores)])

    def uncalibrated(self, layout: Trials) -> Decoder:
        """For trials on the channels, in the band and of the classes of `layout`, whose samples are not read.

        It learns the subject's alignment and threshold from the first trials that it decodes, and then follows drift.
        """
        known = self.classifier.shape.classes
        unknown = [name for name in layout.classes if movement(name) not in known]
        if unknown:
            raise PadaError(
                f"without calibration the model knows {listing(known)}, and not {listing(unknown)}; "
                "name the classes with --events, or calibrate with `pada train --from`"
            )
        cap = MotorCap(self.sites).fit(layout)
        outputs = starting_outputs(layout.classes, known)
        zeros = np.zeros(len(outputs))
        even = zeros + 1 / len(outputs)
        steps = [
            *self._narrowing(layout, cap),
            DriftCorrection(warming=True, usual_votes=even, votes=even),
            RunningAlignment(),
            site_map(cap),
            self.classifier,
            Calibration(0.0, outputs, weight=starting_weight(outputs, len(known)), bias=zeros),
            Threshold(_CENTRED, warming=True, usual_votes=even, votes=even, offset=zeros, usual=zeros, recent=zeros),
        ]
        return Decoder(steps)

    def _narrowing(self, trials: Trials, cap: MotorCap) -> list[Step]:
        return narrowing_steps(trials, cap, self.window, self.band)


def read_any_cap_model(path: Path) -> AnyCapModel:
    """From the file of a model pretrained with `sites`."""
    record = read_pretrained_record(path)
    band = (record.input_band[0], record.input_band[1])
    return AnyCapModel(read_decoder(path).step(Classifier), record.input_channels, record.window, band)


def shipped_model() -> AnyCapModel:
    """`imagery`, of seed 0."""
    return read_any_cap_model(shipped.path())


def narrowing_steps(trials: Trials, cap: MotorCap, window: Sequence[float], band: Band) -> list[Step]:
    """From the subject's trials to the cap's electrodes in the model's window, band and rate."""
    rate = max(_LOWEST_RATE, _SAMPLES_PER_CYCLE * band[1])
    if trials.band[0] > max(band[0], _MU[0]) or trials.band[1] < min(band[1], _MU[1]) or trials.sfreq < rate:
        raise PadaError(
            f"its trials hold {trials.band[0]:g}-{trials.band[1]:g} Hz at a rate of {trials.sfreq:g}; "
            f"this model needs a --band that takes in {band[0]:g}-{band[1]:g}, and an --sfreq from {rate:g}"
        )
    length = round(rate * (window[1] - window[0]))
    return [cap, Window(*window), InputFilter(enabled=True, decimate=True, band=list(band), length=length)]


def site_map(cap: MotorCap) -> SiteMap:
    """From the cap's aligned electrodes to the model's sites."""
    return SiteMap(cap.sites, site_weights(cap.places, cap.sites).astype(np.float32))


def _block_shares(n_blocks: int, classes: Sequence[str], n_trials: int, partners: np.ndarray) -> list[float]:
    """Of the prior variance: the model's features, then the subject's own; each as a difference and a sum of sides.

    Left against right hand lies in the difference, and a few trials would only find noise in the sum.
    """
    shared = 0.5
    if sorted(map(movement, classes)) == ["left_hand", "right_hand"]:
        shared = _SHARED_BY_HANDS if n_trials > FEW_TRIALS else 0.0
    sides = np.array([1 - shared, shared])
    of_model = sides if n_blocks == 4 else np.ones(1)
    is_symmetric = np.mean(partners != np.arange(len(partners))) >= 0.5
    of_subject = sides if is_symmetric else np.array([0.0, 1.0])
    return [*(_MODEL_SHARE * of_model).tolist(), *(_SUBJECT_SHARE * of_subject).tolist()]
