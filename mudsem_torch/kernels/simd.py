"""A row of a float32 matrix held in vector registers, for Numba kernels.

A loop over k numbers reloads them for each use, and ends in a scalar tail. As a value of its own, a row is
loaded once and its tail is masked: twice as fast with AVX-512. LLVM fits the vectors to any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16  # one cache line

_INT = ir.IntType(32)
_BLOCK = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ("contract",)


def blocks_for(k: int) -> tuple[bool, ...]:
    """The `blocks` argument of the functions below. Numba compiles once for each length of it."""
    return (True,) * -(-k // LANES)


class _Row(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Row({count})")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, ir.ArrayType(_BLOCK, row.count))


@intrinsic
def load(typing: Any, matrix: Any, row: Any, blocks: Any) -> Any:
    """`matrix[row]`, padded with zeros."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _places(context, builder, matrix, values, blocks.count)
        name = f"llvm.masked.load.v{LANES}f32.p0"
        parts = [_call(builder, name, _BLOCK, at, _INT(4), mask, _BLOCK(None)) for at, mask in places]
        return cgutils.pack_array(builder, parts)

    return _Row(blocks.count)(matrix, types.intp, blocks), build


@intrinsic
def store(typing: Any, matrix: Any, row: Any, value: Any) -> Any:
    """`matrix[row] = value`"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places = _places(context, builder, matrix, values, value.count)
        for part, (at, mask) in zip(cgutils.unpack_tuple(builder, values[2]), places, strict=True):
            _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), part, at, _INT(4), mask)

    return types.void(matrix, types.intp, value), build


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, blocks: Any) -> Any:
    """Start bringing `matrix[row]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for at, _ in _places(context, builder, matrix, values, blocks.count + 1):
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), at, _INT(0), _INT(3), _INT(1))

    return types.void(matrix, types.intp, blocks), build


@intrinsic
def full(typing: Any, number: Any, blocks: Any) -> Any:
    """A row with `number` in every place."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, [_repeat(builder, values[0])] * blocks.count)

    return _Row(blocks.count)(types.float32, blocks), build


@intrinsic
def multiply_add(typing: Any, one: Any, other: Any, total: Any) -> Any:
    """`one * other + total`"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        triples = zip(*(cgutils.unpack_tuple(builder, value) for value in values), strict=True)
        return cgutils.pack_array(builder, [_multiply_add(builder, *triple) for triple in triples])

    return total(one, other, total), build


@intrinsic
def dot(typing: Any, one: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = _BLOCK(None)
        for pair in zip(*(cgutils.unpack_tuple(builder, value) for value in values), strict=True):
            total = _multiply_add(builder, pair[0], pair[1], total)
        while (half := total.type.count // 2) > 0:
            picks = (ir.VectorType(_INT, half)(list(range(start, start + half))) for start in (0, half))
            total = builder.fadd(*(builder.shuffle_vector(total, total, pick) for pick in picks))
        return builder.extract_element(total, _INT(0))

    return types.float32(one, other), build


def _places(context: Any, builder: Any, kind: Any, values: Any, count: int) -> list[tuple[Any, Any]]:
    """The address of each block of a row, and which of its lanes lie within the row."""
    array, row = context.make_array(kind)(context, builder, values[0]), values[1]
    width = builder.extract_value(array.shape, 1)
    first = builder.bitcast(builder.gep(array.data, [builder.mul(row, width)]), _BLOCK.as_pointer())
    last = ir.VectorType(_INT, LANES)(list(range((count - 1) * LANES, count * LANES)))
    tail = builder.icmp_signed("<", last, _repeat(builder, builder.trunc(width, _INT)))
    masks = [tail.type([1] * LANES)] * (count - 1) + [tail]
    return [(builder.gep(first, [_INT(block)]), mask) for block, mask in enumerate(masks)]


def _multiply_add(builder: Any, one: Any, other: Any, total: Any) -> Any:
    return builder.fadd(builder.fmul(one, other, flags=_FUSED), total, flags=_FUSED)


def _repeat(builder: Any, number: Any) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, _INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT, LANES)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
