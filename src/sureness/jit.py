"""All that touches numba's internals: how kernels are compiled, and vectors for use in them.

Kernels compile once a machine, with a notice, and in one process at a time.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock
from numba.core.event import Event, Listener, install_listener
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from sureness.progress import console

F = TypeVar("F", bound=Callable[..., Any])

# The arrays that kernels take.
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Counts = NDArray[np.uint8]


def kernel(function: F) -> F:
    """Compile a loop over plain arrays. It releases the GIL and rounds as NumPy would."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: F) -> F:
    """As `kernel`, but sums may be reordered and fused, which lets them use vector instructions.

    NaN and infinity keep their meaning.
    """
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def _compiled(function: F, fastmath: bool | set[str]) -> F:
    dispatcher: Any = njit(nogil=True, cache=True, error_model="numpy", fastmath=fastmath)(function)
    load_or_compile = dispatcher.compile

    def compile_alone(signature: Any) -> Any:
        # Workers that start together wait here, and then find the first one's code in the cache.
        folder = Path(dispatcher.stats.cache_path)
        with (
            global_compiler_lock,
            FileLock(folder / "compile.lock", is_singleton=True),
            install_listener("numba:compile", _Announcer()),
        ):
            # Otherwise each constant that one kernel passes to another compiles a copy of its own.
            return load_or_compile(tuple(map(types.unliteral, signature)))

    dispatcher.compile = compile_alone
    return dispatcher


class _Announcer(Listener):
    def on_start(self, event: Event) -> None:
        _announce()

    def on_end(self, event: Event) -> None:
        pass


@cache
def _announce() -> None:
    console.print("Compiling for this machine. Each part compiles once, in under a minute in all.")


# A vector is several numbers (its lanes) that a kernel handles as one value, with + - * and /.
# Our inner loops are only a few registers long. The compiler's own vectoriser spends most of such a
# loop on set-up and remainders, and orders its sums differently on each processor.

LANES = 8 if "+avx512f" in get_host_cpu_features() else 4
"""In a vector of float64: one register."""
SINGLE_LANES = 64
"""In a vector of float32. LLVM splits it into whatever registers the processor has."""
RUNNING_SUMS = 16
"""That `accumulate` keeps: as many float32 as the widest register holds."""

_INDEX = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, number: Any) -> None:
        super().__init__(f"Vector({number})")
        self.number = number
        self.llvm = {
            types.float64: ir.VectorType(ir.DoubleType(), LANES),
            types.float32: ir.VectorType(ir.FloatType(), SINGLE_LANES),
        }[number]


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _intrinsic(result: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    """A function for kernels. `result` gives its type from its arguments', and `emit` its code."""

    def lower(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        return emit(context, builder, signature.args[0], cgutils.unpack_tuple(builder, packed[0]))

    return intrinsic(lambda _, *kinds: (result(*kinds)(types.StarArgTuple(kinds)), lower))


def _address(context: Any, builder: Any, kinds: Any, values: Any, width: int = 0) -> Any:
    """A pointer to the numbers from `array[index]` on; for a single index, from `array.flat`."""
    kind, vector = kinds[0], _Vector(kinds[0].dtype).llvm
    array, width = context.make_array(kind)(context, builder, values[0]), width or vector.count
    if isinstance(kinds[1], types.Integer):
        index, shape, strides = [values[1]], [array.nitems], [array.itemsize]
    else:
        index, shape, strides = (
            cgutils.unpack_tuple(builder, part) for part in (values[1], array.shape, array.strides)
        )
    point = partial(
        cgutils.get_item_pointer2, context, builder, array.data, shape, strides, kind.layout
    )
    if config.BOUNDSCHECK:  # type: ignore[attr-defined]
        point([*index[:-1], builder.add(index[-1], index[-1].type(width - 1))], boundscheck=True)
    first = point(index)
    return builder.bitcast(first, ir.VectorType(vector.element, width).as_pointer())


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _as_vector(context: Any, builder: Any, vector: _Vector, kind: Any, value: Any) -> Any:
    """The value if it is a vector. If it is a number, a vector with that number in every lane."""
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, vector.number)
    first = builder.insert_element(vector.llvm(ir.Undefined), number, _INDEX(0))
    return _pick(builder, first, [0] * vector.llvm.count)


def _fill(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return _as_vector(context, builder, _Vector(kinds[0]), kinds[0], values[0])


def _load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, kinds, values), align=4)


def _store(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    builder.store(values[2], _address(context, builder, kinds, values), align=4)


def _accumulate(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    address = _address(context, builder, kinds, values, RUNNING_SUMS)
    sums = builder.load(address, align=4)
    for first in range(0, SINGLE_LANES, RUNNING_SUMS):
        a, b = (_pick(builder, vector, range(first, first + RUNNING_SUMS)) for vector in values[2:])
        sums = _add(builder, _multiply(builder, a, b), sums)
    builder.store(sums, address, align=4)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _across_lanes(combine: Any) -> Any:
    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            halves = (_pick(builder, vector, range(first, first + half)) for first in (0, half))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, _INDEX(0))

    return _intrinsic(lambda vector: vector.number, emit)


def _lane_by_lane(function: Any, combine: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, pairs = signature.return_type, zip(signature.args, values, strict=True)
        return combine(builder, *(_as_vector(context, builder, vector, *pair) for pair in pairs))

    type_callable(function)(
        lambda _: lambda a, b: next((kind for kind in (a, b) if isinstance(kind, _Vector)), None)
    )
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(lower)


# "contract" lets a product and a sum become one instruction.
_add, _subtract, _multiply = (
    partial(instruction, flags=["contract"])
    for instruction in (ir.IRBuilder.fadd, ir.IRBuilder.fsub, ir.IRBuilder.fmul)
)

filled = _intrinsic(_Vector, _fill)
"""filled(number): a vector with that number in every lane."""
load = _intrinsic(lambda array, index: _Vector(array.dtype), _load)
"""load(array, index): a vector of the numbers from that index on, along the last axis."""
store = _intrinsic(lambda array, index, vector: types.void, _store)
"""store(array, index, vector): the reverse of `load`."""
accumulate = _intrinsic(lambda array, index, a, b: types.void, _accumulate)
"""accumulate(array, index, a, b): add the float32 products a * b to the running sums there."""
total = _across_lanes(_add)
largest = _across_lanes(_larger)


def larger(left: Any, right: Any) -> Any:
    """The greater of the two in each lane."""
    raise TypeError("Vectors exist only inside kernels.")


_lane_by_lane(larger, _larger)
_lane_by_lane(operator.add, _add)
_lane_by_lane(operator.sub, _subtract)
_lane_by_lane(operator.mul, _multiply)
_lane_by_lane(operator.truediv, ir.IRBuilder.fdiv)
