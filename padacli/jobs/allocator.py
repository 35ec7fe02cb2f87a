"""Keeping freed memory for the next training step or recording."""

import ctypes
import platform
from functools import cache

# glibc's names and numbers, from malloc.h
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3


@cache
def keep_freed_memory() -> None:
    """glibc hands each step's arrays back to the system, and faulting them in again costs a fifth of the step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 2**25)
        mallopt(_TRIM_THRESHOLD, 2**29)
