"""Seeds and draws that do not depend on the order in which work is done."""

import hashlib
import json

import numpy as np


def derive_seed(*parts: str | int) -> int:
    """A 63-bit seed from names and numbers, such as subject, task, fold and the user's seed."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8]) >> 1


def stratified_sample(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask on `share` of each class, rounded down: at least one trial, but never a class's last."""
    chosen = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        chosen[members[: min(max(1, int(share * len(members) + 1e-9)), len(members) - 1)]] = True
    return chosen
