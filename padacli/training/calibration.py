"""Fitting a pretrained decoder to one more person, from a few labelled trials."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from padacli.models.decoder import Decoder

_SCORES_SHARE = 0.2  # of a feature block's freedom, given to reweighing the pretrained scores


def calibrate(decoder: Decoder, trials: np.ndarray, labels: np.ndarray, freedom: float, order: Sequence[int]) -> None:
    """Refit the last layer by logistic regression, shrunk toward the pretrained one and centred on this subject.

    `freedom` is the prior variance of the change in a trial's log-odds. `order` gives, for each
    label, the decoder's output that stands for it.
    """
    decoder.attune(trials)
    scores, *features = decoder.evidence(decoder.prepare(trials))
    truth = np.eye(len(order))[labels]
    shares = truth @ (1 / truth.sum(0)) / len(order)  # each class counts alike
    evidence = np.hstack([scores, *features]).astype(np.float64)
    centre = shares @ evidence
    evidence -= centre
    pretrained = np.eye(len(order), evidence.shape[1])[list(order)]

    widths = [block.shape[1] for block in (scores, *features)]
    sizes = np.add.reduceat(shares @ np.square(evidence), np.cumsum([0, *widths[:-1]])).clip(1e-12)
    priors = np.repeat(np.sqrt(np.r_[_SCORES_SHARE, [1] * len(features)] * freedom / 2 / sizes), widths)
    inputs, offsets, weights = evidence * priors, evidence @ pretrained.T, len(labels) * shares[:, None]

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(offsets + inputs @ change.reshape(pretrained.shape).T, axis=1)
        slope = (weights * (np.exp(logs) - truth)).T @ inputs
        return change @ change / 2 - (weights * truth * logs).sum(), change + slope.ravel()

    change = optimize.minimize(loss, np.zeros(pretrained.size), jac=True, method="L-BFGS-B").x
    weight = pretrained + change.reshape(pretrained.shape) * priors
    decoder.personal |= {"weight": weight, "bias": -weight @ centre}
