"""A check of a version 5 file's structure. SciPy trusts it, and a wrong byte can crash the whole process."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from padacli import limits
from padacli.errors import PadaError

_HEADER_BYTES = 128
# Types of data element.
_MATRIX = 14
_COMPRESSED = 15
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# Classes of array.
_CELL = 1
_STRUCTURE = 2
_SPARSE = 5
_CHARACTERS = 4
_NUMBERS = range(6, 16)
_IS_COMPLEX = 0x800


def check_structure(path: Path) -> None:
    """Refuse a file whose elements do not nest as their tags say, or that unpacks to more than the limit."""
    content = np.memmap(path, np.uint8, "r").data
    order = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}.get(bytes(content[_HEADER_BYTES - 4 : _HEADER_BYTES]))
    if order is None:  # another version
        return
    unpacked = 0
    try:
        for kind, body in _elements(content[_HEADER_BYTES:], order):
            if kind == _COMPRESSED:
                inflater = zlib.decompressobj()
                (size,) = struct.unpack(f"{order}4xI", inflater.decompress(body, 8))
                unpacked += size
                limits.check_limit(path, unpacked, limits.FILE_BYTES, "bytes unpacked")
                body = memoryview(inflater.decompress(inflater.unconsumed_tail, size + 1))
                _require(len(body) == size)
            _check_matrix(body, order)
    except (ValueError, IndexError, struct.error, zlib.error):
        raise PadaError(f"{path}: damaged or cut short; copy it again from the original, in binary mode") from None


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and the body of each."""
    at = 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        start = at + 8
        if kind >> 16:  # up to four bytes, within the tag
            size = kind >> 16
            kind &= 0xFFFF
            start = at + 4
            _require(size <= 4)
        _require(start + size <= len(content) and (kind in _PLAIN or kind in (_MATRIX, _COMPRESSED)))
        yield kind, content[start : start + size]
        at = start + size if kind == _COMPRESSED else at + 8 * math.ceil((start + size - at) / 8)


def _check_matrix(content: memoryview, order: str) -> None:
    """Its flags, shape and name must be followed by what its class needs."""
    if not len(content):
        return
    parts = list(_elements(content, order))
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    array_class = flags & 0xFF
    kinds = [kind for kind, _ in parts[3:]]
    if array_class in (_CHARACTERS, _SPARSE, *_NUMBERS):
        needed = (3 if array_class == _SPARSE else 1) + bool(flags & _IS_COMPLEX)
        _require(len(kinds) == needed and set(kinds) <= _PLAIN)
    if array_class in (_CELL, _STRUCTURE, _CHARACTERS):
        shape = np.frombuffer(parts[1][1], f"{order}i4").tolist()
        count = math.prod(shape)
        if array_class == _STRUCTURE:
            (name_bytes,) = struct.unpack(f"{order}i", parts[3][1])
            count *= len(parts[4][1]) // max(name_bytes, 1)
        _require(len(shape) >= 2 and min(shape) >= 0)
        _require(count <= len(content) if array_class == _CHARACTERS else count == kinds.count(_MATRIX))
    for kind, body in parts:
        if kind == _MATRIX:
            _check_matrix(body, order)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError
