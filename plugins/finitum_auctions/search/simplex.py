"""A dense dual simplex for programs in which each bidder's bids sum to one.

Each bidder has a key bid that takes whatever share its other bids leave, so the basis has one
row a product and none for bidders. A bid's column is its usage less that of its key. Nothing
here is trusted: the search checks the multipliers that it is given.
"""

from typing import NamedTuple

import numpy as np

from finitum.arrays import Floats, Ints
from finitum_auctions.search.columns import BOUNDED, INFEASIBLE, SOLVED, Columns, Reply, weigh
from finitum_auctions.search.lanes import LANES
from finitum_auctions.search.rows import (
    Indices,
    add_row,
    aligned_zeros,
    as_int,
    copy_floats,
    dot,
    entry,
    step,
)

FIXED = -1
"""A basic variable that must be zero, such as a bid that is no longer allowed."""
FIRST_SLACK = -2
"""Product t's slack is numbered `FIRST_SLACK - t`; bids keep their own numbers."""
FEASIBLE = 1e-9
SMALLEST_PIVOT = 1e-8
DRIFT = 1e-6


class Bases(NamedTuple):
    """One basis for each open node of a search."""

    inverse: Floats
    basic: Ints
    keys: Ints
    duals: Floats


class Scratch(NamedTuple):
    nudges: Floats
    objective: Floats
    losses: Floats
    """By place in the list of allowed bids: how far each falls short of its key."""
    slopes: Floats
    amounts: Floats
    """The value of each basic variable."""
    key_shares: Floats
    direction: Floats
    column: Floats


def make_bases(columns: Columns, bidders: int, count: int) -> Bases:
    products, width = len(columns.unit), len(columns.capacity)
    return Bases(
        aligned_zeros(count, products, width),
        np.zeros((count, products), np.int64),
        np.full((count, bidders), -1),
        np.zeros((count, width)),
    )


def make_scratch(columns: Columns, bidders: int) -> Scratch:
    bids, width = columns.usage.shape
    lengths = (bids, bids + LANES, bids + LANES, width, bidders, width, width)
    nudges = np.modf(np.arange(bids) * 0.6180339887498949)[0]
    return Scratch(nudges, *map(np.zeros, lengths))


def set_objective(scratch: Scratch, objective: Floats) -> None:
    """Raise each value by a tiny, fixed amount, since equal values make a simplex stall."""
    size = min(2e-10 * np.abs(objective).max(), 0.01 / len(scratch.key_shares))
    scratch.objective[:] = objective + size * scratch.nudges


@entry
def patience(bases: Bases) -> int:
    """More pivots than this mean that the simplex is stalling."""
    return int(200 + 50 * (bases.basic.shape[1] + bases.keys.shape[1]))


@entry
def restart(bases: Bases, slot: int) -> None:
    """Forget the basis but keep its duals, from which any objective can start."""
    inverse = bases.inverse[slot]
    for row in range(len(inverse)):
        for product in range(inverse.shape[1]):
            inverse[row, product] = row == product
        bases.basic[slot, row] = FIXED if bases.duals[slot, row] > 0 else FIRST_SLACK - row
    for bidder in range(bases.keys.shape[1]):
        bases.keys[slot, bidder] = -1


@step
def copy_basis(bases: Bases, source: int, slot: int) -> None:
    copy_floats(bases.inverse[slot], bases.inverse[source])
    copy_floats(bases.duals[slot], bases.duals[source])
    for row in range(bases.basic.shape[1]):
        bases.basic[slot, row] = bases.basic[source, row]
    for bidder in range(bases.keys.shape[1]):
        bases.keys[slot, bidder] = bases.keys[source, bidder]


@step
def key_row(inverse: Floats, basic: Ints, owners: Indices, bidder: int, result: Floats) -> None:
    """The row that a bidder's key would have in the inverse."""
    for product in range(len(result)):
        result[product] = 0.0
    for row in range(len(basic)):
        if basic[row] >= 0 and owners[basic[row]] == bidder:
            add_row(result, -1.0, inverse, row)


@step
def make_key(
    inverse: Floats, basic: Ints, keys: Ints, owners: Indices, row: int, spare: Floats
) -> None:
    """Swap the bid in a row of the basis with its bidder's key."""
    bidder = as_int(owners[basic[row]])
    key_row(inverse, basic, owners, bidder, spare)
    copy_floats(inverse[row], spare)
    basic[row], keys[bidder] = keys[bidder], basic[row]


@step
def start(
    columns: Columns,
    bases: Bases,
    slot: int,
    scratch: Scratch,
    bids: Indices,
    ends: Indices,
    shares: Floats,
) -> float:
    """Fit the basis to the allowed bids, and return the bound that its duals give."""
    inverse, basic, keys = bases.inverse[slot], bases.basic[slot], bases.keys[slot]
    duals, losses, residual = bases.duals[slot], scratch.losses, scratch.column
    # A share of -1 that survives the loop below marks a bid that is no longer allowed.
    for bid in basic:
        if bid >= 0:
            shares[bid] = -1.0
    for bid in keys:
        if bid >= 0:
            shares[bid] = -1.0
    for allowed in bids:
        shares[allowed] = 0.0
    for row in range(len(basic)):
        bid = basic[row]
        if bid >= 0 and shares[bid] == 0 and shares[keys[columns.owners[bid]]] < 0:
            make_key(inverse, basic, keys, columns.owners, row, residual)
        if basic[row] >= 0 and shares[basic[row]] < 0:
            basic[row] = FIXED

    weigh(columns, bids, duals, losses)
    copy_floats(residual, columns.capacity)
    bound = dot(residual, as_int(0), duals)
    for bidder in range(len(keys)):
        least, best = np.inf, ends[bidder]
        for place in range(ends[bidder], ends[bidder + 1]):
            losses[place] -= scratch.objective[bids[place]]
            if losses[place] < least:
                least, best = losses[place], place
        for place in range(ends[bidder], ends[bidder + 1]):
            losses[place] -= least
        if keys[bidder] < 0 or shares[keys[bidder]] < 0:
            keys[bidder] = bids[best]
        bound -= least
        add_row(residual, -1.0, columns.usage, keys[bidder])
    for row in range(len(basic)):
        scratch.amounts[row] = dot(inverse, row, residual)
    return bound


@step
def choose_leaving(
    inverse: Floats, basic: Ints, keys: Ints, owners: Indices, scratch: Scratch
) -> int:
    """The row of the steepest infeasibility, or -1. A negative key is first moved to a row."""
    amounts, key_shares, spare = scratch.amounts, scratch.key_shares, scratch.direction
    for bid in basic:
        if bid >= 0:
            key_shares[owners[bid]] = 1.0
    for row in range(len(basic)):
        if basic[row] >= 0:
            key_shares[owners[basic[row]]] -= amounts[row]
    leaving, steepest, leaving_key_share = -1, 0.0, 0.0
    for row in range(len(basic)):
        amount = amounts[row]
        if amount < -FEASIBLE or (basic[row] == FIXED and amount > FEASIBLE):
            steepness = amount * amount / dot(inverse, row, inverse[row])
            if steepness > steepest:
                leaving, steepest, leaving_key_share = row, steepness, 0.0
        if basic[row] >= 0 and amount > 0 and key_shares[owners[basic[row]]] < -FEASIBLE:
            bidder = as_int(owners[basic[row]])
            share, key_shares[bidder] = key_shares[bidder], 0.0
            key_row(inverse, basic, owners, bidder, spare)
            steepness = share * share / dot(spare, as_int(0), spare)
            if steepness > steepest:
                leaving, steepest, leaving_key_share = row, steepness, share
    if leaving_key_share < 0:
        make_key(inverse, basic, keys, owners, leaving, spare)
        amounts[leaving] = leaving_key_share
    return leaving


@step
def choose_entering(
    columns: Columns,
    keys: Ints,
    duals: Floats,
    scratch: Scratch,
    bids: Indices,
    ends: Indices,
    tolerance: float,
) -> tuple[int, float]:
    """The first variable whose loss the direction uses up, and the step; `FIXED` if none.

    The tolerance breaks near ties in favour of large pivots.
    """
    direction, slopes, losses = scratch.direction, scratch.slopes, scratch.losses
    smallest = SMALLEST_PIVOT * np.sqrt(dot(direction, as_int(0), direction))
    entering, limit, length = FIXED, 1e200, 0.0
    for product in range(len(direction)):
        slope = direction[product]
        if duals[product] + tolerance < limit * slope and slope > smallest:
            limit, length = (duals[product] + tolerance) / slope, duals[product] / slope
            entering = FIRST_SLACK - product
    weigh(columns, bids, direction, slopes)
    for bidder in range(len(keys)):
        key_slope = dot(columns.usage, keys[bidder], direction)
        for place in range(ends[bidder], ends[bidder + 1]):
            slope = slopes[place] - key_slope
            slopes[place] = slope
            if losses[place] + tolerance < limit * slope and slope > smallest:
                limit, length = (losses[place] + tolerance) / slope, losses[place] / slope
                entering = as_int(bids[place])
    return entering, length


@step
def set_column(columns: Columns, keys: Ints, variable: int, column: Floats) -> None:
    for product in range(len(column)):
        column[product] = product == FIRST_SLACK - variable
    if variable >= 0:
        add_row(column, 1.0, columns.usage, variable)
        add_row(column, -1.0, columns.usage, keys[columns.owners[variable]])


@step
def pivot(inverse: Floats, amounts: Floats, leaving: int, column: Floats) -> None:
    pivot_row = inverse[leaving]
    scale = 1.0 / dot(inverse, leaving, column)
    for product in range(len(pivot_row)):
        pivot_row[product] *= scale
    amounts[leaving] *= scale
    for row in range(len(inverse)):
        factor = dot(inverse, row, column)
        if row != leaving:
            add_row(inverse[row], -factor, inverse, leaving)
            amounts[row] -= factor * amounts[leaving]


@step
def write_point(basic: Ints, keys: Ints, owners: Indices, amounts: Floats, shares: Floats) -> None:
    for key in keys:
        shares[key] = 1.0
    for row in range(len(basic)):
        if basic[row] >= 0:
            shares[basic[row]] = amounts[row]
            shares[keys[owners[basic[row]]]] -= amounts[row]


@entry
def solve(
    columns: Columns,
    bases: Bases,
    slot: int,
    scratch: Scratch,
    bids: Indices,
    ends: Indices,
    cutoff: float,
    most_pivots: int,
    reply: Reply,
) -> tuple[int, int]:
    """Maximise over the allowed bids; return the kind of reply and the number of pivots.

    Bidder j's allowed bids are `bids[ends[j]:ends[j + 1]]`, and there is at least one.
    """
    inverse, basic, keys = bases.inverse[slot], bases.basic[slot], bases.keys[slot]
    duals, direction, amounts = bases.duals[slot], scratch.direction, scratch.amounts
    status, pivots, stale, bound = BOUNDED, 0, True, 0.0
    while pivots < most_pivots:
        if stale:
            bound, stale = start(columns, bases, slot, scratch, bids, ends, reply.shares), False
        if bound < cutoff:
            break
        leaving = choose_leaving(inverse, basic, keys, columns.owners, scratch)
        if leaving < 0:
            write_point(basic, keys, columns.owners, amounts, reply.shares)
            status = SOLVED
            break
        pivots += 1
        if basic[leaving] != FIXED:
            set_column(columns, keys, basic[leaving], scratch.column)
            if not abs(dot(inverse, leaving, scratch.column) - 1.0) < DRIFT:
                restart(bases, slot)
                stale = True
                continue
        sign = 1.0 if amounts[leaving] > 0 else -1.0
        for product in range(len(direction)):
            direction[product] = sign * inverse[leaving, product]
        tolerance = 1e-14 * abs(bound) + 1e-100
        entering, length = choose_entering(columns, keys, duals, scratch, bids, ends, tolerance)
        if entering == FIXED:
            for product in range(len(direction)):
                reply.multipliers[product] = -direction[product]
            return INFEASIBLE, pivots
        for place in range(len(bids)):
            scratch.losses[place] = max(scratch.losses[place] - length * scratch.slopes[place], 0.0)
        for product in range(len(duals)):
            duals[product] = max(duals[product] - length * direction[product], 0.0)
        bound -= length * abs(amounts[leaving])
        set_column(columns, keys, entering, scratch.column)
        pivot(inverse, amounts, leaving, scratch.column)
        basic[leaving] = entering
    copy_floats(reply.multipliers, duals)
    return status, pivots
