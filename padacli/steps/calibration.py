"""Fitting a pretrained model's last layer to one more person, from a few labelled trials."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from padacli.steps.step import Scores, Step, learnt

_LOGITS_SHARE = 0.2  # of a feature block's prior variance, given to reweighing the pretrained logits


@dataclass(eq=False)
class Calibration(Step):
    group: ClassVar[str] = "personal"

    prior_variance: float  # of the change in a trial's log-odds
    outputs: list[int]  # for each of the subject's classes, the model's output that stands for it
    weight: np.ndarray = learnt()  # (classes, logits and features)
    bias: np.ndarray = learnt()

    def fit(self, data: Scores) -> Self:
        """Logistic regression on logits and features, shrunk toward the pretrained logits, centred on the subject."""
        from scipy import optimize, special  # slow to import, and not needed to predict

        truth = np.eye(len(self.outputs))[data.trials.y]
        shares = truth @ (1 / truth.sum(0)) / len(self.outputs)  # each class counts alike
        blocks = [data.logits, *data.features]
        inputs = np.hstack(blocks).astype(np.float64)
        centre = shares @ inputs
        inputs -= centre
        pretrained = np.eye(len(self.outputs), inputs.shape[1])[self.outputs]
        offsets = inputs @ pretrained.T

        widths = [block.shape[1] for block in blocks]
        block_variances = np.add.reduceat(shares @ np.square(inputs), np.cumsum([0, *widths[:-1]])).clip(1e-12)
        block_shares = np.array([_LOGITS_SHARE] + [1] * len(data.features))
        prior_sd = np.repeat(np.sqrt(block_shares * self.prior_variance / 2 / block_variances), widths)
        scaled = inputs * prior_sd
        weights = len(truth) * shares[:, None]

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax(offsets + scaled @ change.reshape(pretrained.shape).T, axis=1)
            slope = (weights * (np.exp(logs) - truth)).T @ scaled
            return change @ change / 2 - (weights * truth * logs).sum(), change + slope.ravel()

        change = optimize.minimize(loss, np.zeros(pretrained.size), jac=True, method="L-BFGS-B").x
        self.weight = pretrained + change.reshape(pretrained.shape) * prior_sd
        self.bias = -self.weight @ centre
        return self

    def transform(self, data: Scores) -> Scores:
        """weight · (logits, features) + bias, in the order of the subject's classes."""
        return data._replace(logits=np.hstack([data.logits, *data.features]) @ self.weight.T + self.bias)
