"""Compiled draws from a fiber of fixed counts.

The occupied cells of one class are a set in `table`: a bitmap, or for a vast and sparse class a
hash table with linear probing, which holds `cell + 1`. A `mask` of zero means the bitmap.
Cells are unsigned here, which spares every array access its test for a negative index.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from finitum.arrays import Ints
from finitum.kernels import kernel

Word = np.uint64
Words = NDArray[np.uint64]
Flags = NDArray[np.uint8]

ZERO, ONE = Word(0), Word(1)
_GOLDEN = Word(0x9E3779B97F4A7C15)
_SMALL_CLASS = 2**20
_BITMAP_CELLS_AN_OCCUPIED = 512
_HASH_SLOTS_AN_OCCUPIED = 8
_MOST_FLAGS, _FLAGS_AN_OCCUPIED = 2**15, 32

# Without reference counts, passing an array costs nothing.
_helper = kernel(_nrt=False, forceinline=True)


def _define_high_product(typing_context: object, left: object, right: object) -> Any:
    def generate(context: object, builder: Any, signature: object, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


high_product: Any = intrinsic(_define_high_product)
"""The upper word of the product of two words."""


@_helper
def _below(stream: Word, bound: Word) -> tuple[Word, Word]:
    """The stream's next position and an unbiased draw: SplitMix64, then Lemire's method."""
    while True:
        stream += _GOLDEN
        bits = (stream ^ (stream >> Word(30))) * Word(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> Word(27))) * Word(0x94D049BB133111EB)
        bits ^= bits >> Word(31)
        remainder = bits * bound
        if remainder >= bound or remainder >= (ZERO - bound) % bound:
            return stream, high_product(bits, bound)


@_helper
def _home(cell: Word, mask: Word) -> Word:
    return ((cell * _GOLDEN) >> Word(32)) & mask


@_helper
def _probe(table: Words, mask: Word, cell: Word) -> Word:
    """The slot that holds the cell, or else the empty one where it would go."""
    slot = _home(cell, mask)
    while table[slot] != ZERO and table[slot] != cell + ONE:
        slot = (slot + ONE) & mask
    return slot


@_helper
def _add(table: Words, mask: Word, cell: Word) -> bool:
    """Put a cell in the set, and say whether it is new."""
    if mask:
        slot = _probe(table, mask, cell)
        is_new = table[slot] == ZERO
        table[slot] = cell + ONE
    else:
        slot, bit = cell >> Word(6), ONE << (cell & Word(63))
        is_new = table[slot] & bit == ZERO
        table[slot] |= bit
    return bool(is_new)


@_helper
def _remove(table: Words, mask: Word, cell: Word) -> None:
    if not mask:
        table[cell >> Word(6)] ^= ONE << (cell & Word(63))
        return
    gap = _probe(table, mask, cell)
    slot = (gap + ONE) & mask
    while table[slot] != ZERO:
        # An entry moves back into the gap unless that would put it before its home.
        if (slot - _home(table[slot] - ONE, mask)) & mask >= (slot - gap) & mask:
            table[gap], gap = table[slot], slot
        slot = (slot + ONE) & mask
    table[gap] = ZERO


@_helper
def _table_shape(size: int, count: int) -> tuple[int, Word]:
    """The words and the mask of a class's set."""
    if size <= min(_SMALL_CLASS, 8192 * count) or size <= _BITMAP_CELLS_AN_OCCUPIED * count:
        return size // 64 + 1, ZERO
    words = 2
    while words < _HASH_SLOTS_AN_OCCUPIED * count:
        words *= 2
    return words, Word(words - 1)


@kernel
def table_words(sizes: Ints, counts: Ints) -> int:
    """The length of a table that serves every class."""
    most = _MOST_FLAGS // 8 + 1
    for c in range(len(sizes)):
        most = max(most, _table_shape(sizes[c], counts[c])[0])
    return most


@_helper
def _clear(table: Words, words: int) -> None:
    for word in range(words):
        table[word] = ZERO


@_helper
def _choose(cells: Words, first: Word, size: Word, table: Words, mask: Word, stream: Word) -> Word:
    """Floyd's algorithm: a uniform subset, with one draw a member however dense it is."""
    newest = size - Word(len(cells))
    for position in range(len(cells)):
        stream, cell = _below(stream, newest + ONE)
        if not _add(table, mask, cell):
            cell = newest
            _add(table, mask, cell)
        cells[position] = first + cell
        newest += ONE
    return stream


@_helper
def _choose_densely(cells: Words, first: Word, size: Word, taken: Flags, stream: Word) -> Word:
    """The same with a byte a cell and no branch, for classes where repeats are common."""
    newest = size - Word(len(cells))
    for position in range(len(cells)):
        stream, cell = _below(stream, newest + ONE)
        is_repeat = taken[cell]
        taken[newest], taken[cell] = is_repeat, 1
        cells[position] = first + cell + (newest - cell) * Word(is_repeat)
        newest += ONE
    return stream


@kernel(_nrt=False)
def draw_directly(sizes: Ints, counts: Ints, table: Words, stream: Word, states: Words) -> None:
    """Fill each row of `states` with an independent state."""
    first, begin, taken = ZERO, 0, table.view(np.uint8)
    for c in range(len(sizes)):
        size, end = Word(sizes[c]), begin + counts[c]
        words, mask = _table_shape(sizes[c], counts[c])
        is_dense = sizes[c] <= min(_MOST_FLAGS, _FLAGS_AN_OCCUPIED * counts[c])
        words = sizes[c] // 8 + 1 if is_dense else words
        for row in range(len(states) if counts[c] else 0):
            _clear(table, words)
            cells = states[row][begin:end]
            if is_dense:
                stream = _choose_densely(cells, first, size, taken, stream)
            elif mask:
                stream = _choose(cells, first, size, table, mask, stream)
            else:  # The constant compiles to a loop with no trace of hashing.
                stream = _choose(cells, first, size, table, ZERO, stream)
        first, begin = first + size, end


@kernel(_nrt=False)
def draw_by_swaps(
    sizes: Ints, counts: Ints, table: Words, stream: Word, states: Words, start: Words, swaps: Ints
) -> None:
    """Fill each row with the state that `swaps[c]` proposals in each class make of the last.

    A proposal moves a random occupied cell to a random cell of its class, if that is vacant. It is
    symmetric, and those of different classes commute, so the whole transition is reversible.
    """
    first, begin = ZERO, 0
    for c in range(len(sizes)):
        size, count, end = Word(sizes[c]), Word(counts[c]), begin + counts[c]
        words, mask = _table_shape(sizes[c], counts[c])
        _clear(table, words)
        previous = start[begin:end]
        for position in range(len(previous)):
            _add(table, mask, previous[position] - first)
        for row in range(len(states) if counts[c] else 0):
            cells = states[row][begin:end]
            for position in range(len(cells)):
                cells[position] = previous[position]
            for _ in range(swaps[c]):
                stream, leaving = _below(stream, count)
                stream, cell = _below(stream, size)
                if _add(table, mask, cell):
                    _remove(table, mask, cells[leaving] - first)
                    cells[leaving] = first + cell
            previous = cells
        first, begin = first + size, end
