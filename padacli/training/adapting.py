"""Making any trained decoder follow drift."""

import numpy as np

from padacli.decoder import Decoder
from padacli.signals.trials import Trials
from padacli.steps.alignment import EuclideanAlignment
from padacli.steps.classifier import Classifier
from padacli.steps.drift_correction import DriftCorrection
from padacli.steps.threshold import Threshold

EARLIER_TEST_TRIALS = "; and, as it adapts, the earlier test trials without their labels"


def make_adaptive(decoder: Decoder, trials: Trials) -> Decoder:
    """With steps that follow the trials it decodes, starting from the training `trials`, whose labels are not read."""
    ahead = decoder.before(EuclideanAlignment if decoder.find(EuclideanAlignment) else Classifier)
    rest = Decoder(decoder.steps[len(ahead.steps) :])
    filtered = ahead.transform(trials)
    scores = rest.transform(filtered)
    votes = np.eye(scores.logits.shape[1])[scores.logits.argmax(1)].mean(0)
    correction = DriftCorrection(usual_votes=votes, votes=votes).fit(filtered)
    threshold = Threshold(usual_votes=votes, votes=votes).fit(scores)
    return Decoder([*ahead.steps, correction, *rest.steps, threshold])
