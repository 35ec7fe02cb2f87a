"""Compiling the kernels that Python calls, with Numba's cache wherever it can be written."""

import logging
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from numba import njit

logger = logging.getLogger(__name__)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`njit`, cached and without the GIL. A cache that cannot be written costs time, and nothing else."""
    try:
        compiled = njit(cache=True, nogil=True, **options)(function)
        has_cache = True
    except RuntimeError:  # none of the folders that Numba tries is writable
        compiled = njit(nogil=True, **options)(function)
        has_cache = False

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not has_cache:
            _warn_once()
        try:
            return compiled(*arguments)
        except OSError:  # a full disk or quota: the kernel is compiled by now, but has not run
            _warn_once()
            return compiled(*arguments)

    return call


@cache
def _warn_once() -> None:
    logger.warning("compiled code cannot be stored, so each process compiles anew; set NUMBA_CACHE_DIR to a folder")
