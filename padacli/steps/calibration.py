"""Fitting a pretrained model's last layer to one more person, from a few labelled trials."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from padacli.signals.movements import NO_OUTPUT
from padacli.steps.step import Scores, Step, learnt

_LOGITS_SHARE = 0.2  # of the prior variance, given to reweighing the pretrained logits
_REMEMBERED = 600  # trials


@dataclass(eq=False)
class Calibration(Step):
    group: ClassVar[str] = "personal"

    prior_variance: float  # of the change in a trial's log-odds
    outputs: list[int]  # for each of the subject's classes, the model's output that it starts from, or NO_OUTPUT
    block_shares: list[float] = field(default_factory=list)  # of the prior variance, per block of features; else 1
    weight: np.ndarray = learnt()  # (classes, logits and features)
    bias: np.ndarray = learnt()
    examples: np.ndarray = learnt()  # (trials, logits and features) that it has learnt from, each day's centred
    labels: np.ndarray = learnt()

    def fit(self, data: Scores) -> Self:
        """Logistic regression on logits and features, shrunk toward the pretrained logits and centred on the subject.

        A step that was fitted before learns from its earlier trials and the new ones together.
        """
        blocks = [data.logits, *data.features]
        inputs = np.hstack(blocks).astype(np.float64)
        labels = data.trials.y
        centre = _balanced_shares(labels) @ inputs
        inputs -= centre
        if len(self.labels):
            inputs = np.vstack([self.examples, inputs])
            labels = np.concatenate([self.labels, labels])
        self.examples = inputs[-_REMEMBERED:].astype(np.float32)
        self.labels = labels[-_REMEMBERED:]

        widths = [block.shape[1] for block in blocks]
        variances = np.add.reduceat(_balanced_shares(labels) @ np.square(inputs), np.cumsum([0, *widths[:-1]]))
        shares = np.array([_LOGITS_SHARE, *(self.block_shares or [1] * len(data.features))])
        prior_sd = np.repeat(np.sqrt(shares * self.prior_variance / 2 / variances.clip(1e-12)), widths)
        pretrained = np.pad(starting_weight(self.outputs, widths[0]), [(0, 0), (0, sum(widths[1:]))])
        self.weight = pretrained + _regression(inputs * prior_sd, inputs @ pretrained.T, labels) * prior_sd
        self.bias = -self.weight @ centre
        return self

    def continued(self, order: list[int]) -> Self:
        """A copy to fit on further trials. `order` gives the earlier index of each of their classes."""
        outputs = [self.outputs[index] for index in order]
        return replace(self, outputs=outputs, labels=np.argsort(order)[self.labels.astype(int)])

    def transform(self, data: Scores) -> Scores:
        """weight · (logits, features) + bias, in the order of the subject's classes."""
        return data._replace(logits=np.hstack([data.logits, *data.features]) @ self.weight.T + self.bias)


def starting_weight(outputs: list[int], n_outputs: int) -> np.ndarray:
    """(classes, outputs): picks each class's output; one that has none starts from the mean of all."""
    weight = np.eye(n_outputs)[outputs]
    weight[np.equal(outputs, NO_OUTPUT)] = 1 / n_outputs
    return weight


def _balanced_shares(labels: np.ndarray) -> np.ndarray:
    """(trials,), summing to 1, so that each class counts alike."""
    counts = np.bincount(labels)
    return 1 / counts[labels] / np.count_nonzero(counts)


def _regression(inputs: np.ndarray, offsets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The most probable (classes, inputs) weights to add to the logits `offsets`, under a standard normal prior."""
    from scipy import optimize, special  # slow to import, and not needed to predict

    shape = (offsets.shape[1], inputs.shape[1])
    truth = np.eye(shape[0])[labels]
    weights = len(labels) * _balanced_shares(labels)[:, None]

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(offsets + inputs @ change.reshape(shape).T, axis=1)
        slope = (weights * (np.exp(logs) - truth)).T @ inputs
        return change @ change / 2 - (weights * truth * logs).sum(), change + slope.ravel()

    return optimize.minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B").x.reshape(shape)
