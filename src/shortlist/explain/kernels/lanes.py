"""Two vector operations on 64 walks at once.

They are numba intrinsics over LLVM's portable vector types, which compile to AVX-512, AVX2 or
NEON as the processor allows. numba's own vectoriser cannot turn comparisons into a bit mask.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 64
BLOCK_ROWS = 16  # background rows; each has four walks, in lanes row, row + 16, ...

_WORD = ir.IntType(64)
_INDEX = ir.IntType(32)


def _vectors(context: Any, builder: Any, array_type: Any, array: Any, length: int) -> Any:
    """A contiguous array's memory, as a pointer to vectors of `length` of its elements."""
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(array_type.dtype), length)
    return builder.bitcast(data, vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def lanes_above(_: Any, block: Any, slot: Any, threshold: Any) -> Any:
    """The lanes whose background row has `block[slot, row] > threshold`, as bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, slot, threshold = arguments
        rows = _vectors(context, builder, block, array, BLOCK_ROWS)
        values = builder.load(builder.gep(rows, [slot]), align=1)
        first = builder.insert_element(values.type(None), threshold, _INDEX(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INDEX, BLOCK_ROWS)(None))
        bits = builder.bitcast(builder.fcmp_ordered(">", values, spread), ir.IntType(BLOCK_ROWS))
        return builder.mul(builder.zext(bits, _WORD), _WORD(0x0001_0001_0001_0001))

    return types.uint64(block, types.uint64, types.float64), build


@intrinsic  # type: ignore[untyped-decorator]
def split_spans(
    _: Any, spans: Any, parent: Any, child: Any, joins: Any, player: Any, mask: Any
) -> Any:
    """Cut each lane's span of steps where `player` joins, in the lanes of `mask`.

    `spans[item]` is (2, LANES): first steps, then the steps just past the last. The part from the
    cut onwards goes to item `child`, and the part before it to `child + 1`; outside the mask the
    whole span goes to `child`. Returns, for both, the lanes that are not empty, as bits.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        span_array, parent, child, join_array, player, mask = arguments
        vectors = _vectors(context, builder, spans, span_array, LANES)

        def at(item: Any, offset: int) -> Any:
            return builder.gep(vectors, [builder.add(builder.shl(item, _WORD(1)), _WORD(offset))])

        start, stop = (builder.load(at(parent, offset), align=1) for offset in (0, 1))
        steps = _vectors(context, builder, joins, join_array, LANES)
        cut = builder.load(builder.gep(steps, [player]), align=1)
        chosen = builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES))
        cut = builder.select(chosen, cut, cut.type(None))
        later = builder.select(builder.icmp_unsigned(">", start, cut), start, cut), stop
        earlier = start, builder.select(builder.icmp_unsigned("<", stop, cut), stop, cut)
        for offset, vector in enumerate((*later, *earlier)):
            builder.store(vector, at(child, offset), align=1)
        live = [
            builder.bitcast(builder.icmp_unsigned("<", *span), _WORD) for span in (later, earlier)
        ]
        return context.make_tuple(builder, signature.return_type, live)

    word = types.uint64
    return types.UniTuple(word, 2)(spans, word, word, joins, word, word), build
