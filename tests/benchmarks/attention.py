"""Can PADA's attention find the one window that carries the class? `python -m tests.benchmarks.attention`

Each trial has three thirds. One of them, a different one each time, holds a 10 Hz burst in the source of the
trial's class, and a 22 Hz marker. With the other two hold bursts in the source of a random class.
A plain mean then amounts to a majority vote, which is right in 75 % of the trials.
"""

import argparse
from unittest.mock import patch

import numpy as np
import torch

from padacli import PadaClassifier
from padacli.geometry.functions import pairwise_distances
from padacli.models import pada
from padacli.models.attention import attention_map

SFREQ = 64
CHANNELS = 6
SMALL = {"spatial_maps": 6, "temporal_maps": 8, "attention_size": 6}


def simulate(count, rng):
    labels = np.arange(count) % 2
    sources = rng.standard_normal((count, CHANNELS, 3, SFREQ))
    times = np.arange(SFREQ) / SFREQ

    def burst(frequency):
        return 2 * np.sin(2 * np.pi * (frequency * times + rng.random()))

    for trial, label in zip(sources, labels, strict=True):
        chosen = rng.integers(3)
        trial[2, chosen] += burst(22)
        for third in range(3):
            if third == chosen:
                trial[label, third] += burst(10)
            else:
                trial[rng.integers(2), third] += burst(10)
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((CHANNELS, CHANNELS))).Q
    return mixing @ sources.reshape(count, CHANNELS, -1), labels


def plain_mean(queries, keys):
    return 0 * attention_map(queries, keys) + 1 / queries.shape[-3]


def unbounded(queries, keys):
    return (-pairwise_distances(queries, keys).square()).softmax(-1)


VARIANTS = {
    "plain mean": (plain_mean, {}),
    "defaults": (attention_map, {}),
    "dispersion 1": (attention_map, {"dispersion": 1}),
    "offset 1": (attention_map, {"lambda_offset": 1}),
    "dispersion 1, offset 0.9": (attention_map, {"dispersion": 1, "lambda_offset": 0.9}),
    "dispersion 1, offset 1": (attention_map, {"dispersion": 1, "lambda_offset": 1}),
    "dispersion 1, learning rate 6e-3": (attention_map, {"dispersion": 1, "learning_rate": 6e-3}),
    "score −E²": (unbounded, {}),
    "score −E², dispersion 1": (unbounded, {"dispersion": 1}),
}


def measure(score, settings, seed):
    """Test accuracy in %, and the mean over test trials of a row's largest weight in stream 1."""
    rng = np.random.default_rng(seed)
    largest = []

    def watched(queries, keys):
        weights = score(queries, keys)
        if not torch.is_grad_enabled():
            largest.append(weights.select(-4, 0).amax(-1).mean().item())
        return weights

    with patch.object(pada, "attention_map", watched):
        classifier = PadaClassifier(sfreq=SFREQ, band=(1, 30), random_state=seed, settings=settings)
        classifier.fit(*simulate(256, rng))
        largest.clear()
        return 100 * classifier.score(*simulate(2000, rng)), np.mean(largest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--full-size", action="store_true", help="with the default numbers of maps")
    asked = parser.parse_args()
    for name, (score, settings) in VARIANTS.items():
        accuracy, weight = measure(score, settings if asked.full_size else SMALL | settings, asked.seed)
        print(f"{name:36} {accuracy:.1f} %  largest weight {weight:.3f}", flush=True)
