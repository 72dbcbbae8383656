"""A register's worth of numbers as one value inside a kernel, with ordinary arithmetic.

The classifiers' loops are a few registers long. The compiler's own vectoriser spends most of such
a loop on set-up and remainders, so they say outright what to do a register at a time.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8 if "+avx512f" in get_host_cpu_features() else 4

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """A pointer to the numbers from `array[index]` on, along the last axis."""
    kind = kinds[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1]) if kind.ndim > 1 else [values[1]]
    if config.BOUNDSCHECK:  # type: ignore[attr-defined]
        last = [*index[:-1], builder.add(index[-1], index[-1].type(LANES - 1))]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _filled(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are, or a number in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _across_lanes(combine: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            low, high = (
                builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, half)(list(places)))
                for places in (range(half), range(half, 2 * half))
            )
            vector = combine(builder, low, high)
        return builder.extract_element(vector, _INDEX(0))

    return intrinsic(lambda typing, lanes: (types.float64(_LANES), lower))


def _lane_by_lane(function: Any, combine: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return combine(builder, *(_filled(context, builder, kind, value) for kind, value in pairs))

    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *kinds)(lower)


def _load(typing: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=8)

    return _LANES(array, index), lower


def _store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values), align=8)

    return types.void(array, index, _LANES), lower


def _zeros(typing: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


load: Any = intrinsic(_load)
"""load(array, index): the LANES numbers from that index on."""
store: Any = intrinsic(_store)
"""store(array, index, lanes)"""
zeros: Any = intrinsic(_zeros)
total: Any = _across_lanes(_add)
largest: Any = _across_lanes(_larger)


def larger(left: Any, right: Any) -> Any:
    """The greater of the two in each lane."""
    raise TypeError("Lanes exist only inside kernels.")


_lane_by_lane(larger, _larger)
_lane_by_lane(operator.add, _add)
_lane_by_lane(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_lane_by_lane(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_lane_by_lane(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
