"""Sixteen floats that a kernel keeps in vector registers.

numba vectorises loops, but cannot hold a block of sums in registers, as a quick matrix product
must. LLVM splits these vectors into whatever the processor has. Each function's body says what it
does, and runs where numba is switched off.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from napari_gestalt.arrays import Floats

LANES = 16
Lanes = Floats


def load(values: Floats, at: int) -> Lanes:
    """The lanes from an index on, in a flat array."""
    return values[at : at + LANES].copy()


def store(values: Floats, at: int, lanes: Lanes) -> None:
    """Write lanes from an index on."""
    values[at : at + LANES] = lanes


def filled(value: float) -> Lanes:
    """One value in every lane."""
    return np.full(LANES, value, np.float32)


def plus(first: Lanes, factor: float, second: Lanes) -> Lanes:
    """The first, and a multiple of the second."""
    return first + np.float32(factor) * second


def at_least(lanes: Lanes, floor: float) -> Lanes:
    """Each lane, raised to a floor."""
    return np.maximum(lanes, np.float32(floor))


class _LanesType(types.Type):
    pass


_TYPE, _VECTOR = _LanesType("lanes"), ir.VectorType(ir.FloatType(), LANES)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
type_callable(load)(lambda _: lambda values, at: _TYPE)
type_callable(store)(lambda _: lambda values, at, lanes: types.none)
type_callable(filled)(lambda _: lambda value: _TYPE)
type_callable(plus)(lambda _: lambda first, factor, second: _TYPE)
type_callable(at_least)(lambda _: lambda lanes, floor: _TYPE)
_lowers: Callable[..., Callable[[Any], Any]] = lower_builtin


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    at = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in at, builder.add(at, at.type(LANES - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at], inbounds=True), _VECTOR.as_pointer())


def _broadcast(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    value, index = context.cast(builder, value, kind, types.float32), ir.IntType(32)
    first = builder.insert_element(_VECTOR(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


@_lowers(load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=4)


@_lowers(store, types.Array, types.Integer, _TYPE)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
    return context.get_dummy_value()


@_lowers(filled, types.Number)
def _filled(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _broadcast(context, builder, signature.args[0], arguments[0])


@_lowers(plus, _TYPE, types.Number, _TYPE)
def _plus(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, factor, second = arguments
    factor, fused = _broadcast(context, builder, signature.args[1], factor), ["contract"]
    return builder.fadd(first, builder.fmul(factor, second, flags=fused), flags=fused)


@_lowers(at_least, _TYPE, types.Number)
def _at_least(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, floor = arguments[0], _broadcast(context, builder, signature.args[1], arguments[1])
    return builder.select(builder.fcmp_ordered(">", lanes, floor), lanes, floor)
