"""A Numba type for WIDTH float32 values that move through vector registers together.

Kernels written with it read like scalar code and do not depend on the compiler finding the
vectorisation. LLVM splits the type into whatever registers the processor has.

Numba's cache does not notice edits here: delete `__pycache__` under `padacli/` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Two registers per value, so that one is worked on while the other waits for its result.
WIDTH = 32 if binding.get_host_cpu_features().get("avx512f") else 16

intrinsic: Any = extending.intrinsic  # its type hints keep the first argument, which callers do not pass

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _widened(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float32), _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))


def _emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that hands `emit` its arguments as vectors, repeating scalars in each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        vectors = [_widened(context, builder, value, kind) for value, kind in pairs]
        return emit(builder, *vectors)

    return generate


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=("reassoc",))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    indices = [
        context.cast(builder, index, index_type, types.intp)
        for index, index_type in zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    ]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH values of a C-ordered float32 array that start at an index tuple. No bounds check."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _lanes(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _widened(context, builder, values[2], value)
        builder.store(vector, _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, index, value), generate


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """One number in every lane."""
    return _lanes(scalar), _emitter(lambda builder, vector: vector)


@intrinsic
def root(_: Any, x: Any) -> Any:
    """The square root in each lane."""
    return _lanes(x), _emitter(lambda builder, x: _call(builder, "sqrt", _VECTOR, x))


@intrinsic
def _magnitude(_: Any, x: Any) -> Any:
    return _lanes(x), _emitter(lambda builder, x: _call(builder, "fabs", _VECTOR, x))


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum over lanes."""
    zero = ir.FloatType()(0)
    return types.float32(x), _emitter(lambda builder, x: _call(builder, "vector.reduce.fadd", zero.type, zero, x))


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Per lane, `then if a < b else otherwise`."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanes(a, b, then, otherwise), _emitter(emit)


@overload(abs)
def _absolute(x: Any) -> Any:
    def implementation(x: Any) -> Any:
        return _magnitude(x)

    return implementation if x == _lanes else None


@njit
def aligned_zeros(size: int) -> np.ndarray:
    """`size` float32 zeros that start on a cache line, which Numba's own arrays need not."""
    room = np.zeros(size + 16, np.float32)
    start = -np.int64(room.ctypes.data // 4) % 16
    return room[start : start + size]


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), _emitter(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    def implement(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if _lanes in (a, b) else None

    for each in operators:
        overload(each)(implement)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)
