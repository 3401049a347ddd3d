"""Groups from a table or from a graph."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import attrs
import numpy as np

from finitum import InputError
from finitum.arrays import Ints
from finitum.tables import Table, TableSource, find_name
from finitum_networks.beta.groups import MOST_TRIALS, Groups
from finitum_networks.graphs import Network

MOST_NODES = 5_000
_RESULTS = ("outcome", "successes", "success", "result", "won", "win", "wins")
_OWN_COLUMNS = ("outcome", "successes", "trials", "failures")
_VERDICTS = {
    **dict.fromkeys(("win", "won", "w", "success", "pass", "passed"), True),
    **dict.fromkeys(("loss", "lost", "lose", "l", "failure", "fail", "failed"), False),
}
_CHUNK = 50_000


@attrs.frozen(eq=False)
class Memberships:
    """Distinct ways in which a table writes a group; row i has the one numbered `codes[i]`."""

    items: Sequence[str]
    starts: Ints
    members: Ints
    codes: Ints


def read_groups(source: TableSource) -> Groups:
    is_mapped = find_name("successes", source.columns) is not None
    table = source.read(("successes",) if is_mapped else _RESULTS)
    if not len(table):
        raise InputError(f"{table.files[0]} has no groups")
    successes, trials = _outcomes(table)
    found = _memberships(table)
    totals = np.bincount(found.codes, successes), np.bincount(found.codes, trials)
    return Groups.checked(found.items, found.starts, found.members, *totals)


def read_new_groups(source: TableSource, items: Sequence[str]) -> tuple[Ints, Ints]:
    """The starts and members of groups to predict, in the table's order."""
    try:
        table = source.read("members")
    except InputError:
        table = source.read(header=True)
    if not len(table):
        raise InputError(f"{table.files[0]} has no groups")
    found = _memberships(table)
    number_of = {item: number for number, item in enumerate(items)}
    numbers = np.array([number_of.get(item, -1) for item in found.items])
    groups = [np.sort(group) for group in np.split(numbers[found.members], found.starts[1:-1])]
    for row, code in enumerate(found.codes):
        if groups[code][0] < 0:
            written = found.members[found.starts[code] : found.starts[code + 1]]
            name = found.items[written[numbers[written].argmin()]]
            raise InputError(f"{table.place(row)}: {name!r} is not an item of the fitted data")
    starts = np.r_[0, np.diff(found.starts)[found.codes].cumsum()]
    return starts, np.concatenate([groups[code] for code in found.codes])


def pairs_of(network: Network) -> Groups:
    """Every pair of nodes is a group, which succeeded if it is an edge."""
    count = len(network.labels)
    if not 2 <= count <= MOST_NODES:
        raise InputError(
            f"{network.origin} has {count:,} nodes; a beta-model takes from 2 to {MOST_NODES:,}"
        )
    adjacent = np.zeros((count, count), np.bool_)
    adjacent[network.sources, network.targets] = True
    pairs = np.triu_indices(count, 1)
    members = np.stack(pairs, axis=1, dtype=np.int32).ravel()
    starts = np.arange(0, len(members) + 1, 2)
    return Groups.checked(network.labels, starts, members, adjacent[pairs], 1)


def _outcomes(table: Table) -> tuple[Any, Any]:
    name = "outcome" if "outcome" in table else "successes"
    if name == "outcome" and "successes" in table:
        raise InputError(
            f"{table.files[0]} has both outcome and successes; list one of them in `ignore`"
        )
    counted = next((column for column in ("trials", "failures") if column in table), None)
    if counted is None:
        return _truths(table, name), np.ones(len(table))
    successes, others = table.integers(name), table.integers(counted)
    for column, counts in ((name, successes), (counted, others)):
        table.refuse(counts < 0, column, "is negative")
        table.refuse(counts > MOST_TRIALS, column, f"is above the limit of {MOST_TRIALS:,}")
    trials = others if counted == "trials" else successes + others
    table.refuse(successes > trials, name, "is more than the trials")
    return successes, trials


def _truths(table: Table, name: str) -> Any:
    """Words for true and false or for winning and losing, or 0 and 1 in any number format."""
    try:
        return table.booleans(name)
    except InputError as error:
        codes, words = table.text(name)
        verdicts = [_VERDICTS.get(word.casefold()) for word in words]
        if any(verdict is not None for verdict in verdicts):
            table.refuse(
                np.array([v is None for v in verdicts])[codes], name, "is not a win or a loss"
            )
            return np.array(verdicts)[codes]
        try:
            numbers = table.floats(name)
        except InputError:
            raise error from None
    fault = "is not 0 or 1; counts of successes need a column `trials`"
    table.refuse((numbers != 0) & (numbers != 1), name, fault)
    return numbers


def _memberships(table: Table) -> Memberships:
    places = [name for name in table.names if re.fullmatch(r"(?i)member[ _-]*\d+", name)]
    if "members" in table:
        items, groups, members, codes = _listed(table)
    elif places and any(set(table.text(n, blank="").labels) - {"", "0", "1"} for n in places):
        items, groups, members, codes = _one_a_column(table, places)
    else:
        items, groups, members, codes = _ticked(table)
    keys = groups * max(len(items), 1) + members
    keys.sort()
    groups, members = np.divmod(keys, max(len(items), 1))
    if len(twice := np.flatnonzero(keys[1:] == keys[:-1])):
        place = table.place(int((codes == groups[twice[0]]).argmax()))
        raise InputError(f"{place}: {items[members[twice[0]]]!r} is in the group twice")
    sizes = np.bincount(groups, minlength=codes.max() + 1)
    if not sizes.all():
        raise InputError(f"{table.place(int(sizes[codes].argmin()))}: the group has no members")
    return Memberships(items, np.r_[0, sizes.cumsum()], members, codes)


def _listed(table: Table) -> tuple[list[str], Ints, Ints, Ints]:
    """Names between bars or semicolons, split a chunk at a time to spare memory."""
    codes, texts = table.text("members")
    numbers: dict[str, int] = {"": -1}
    spellings: dict[str, int] = {}
    sizes, members = [], []
    for start in range(0, len(texts), _CHUNK):
        chunk = [text.replace(";", "|") for text in texts[start : start + _CHUNK]]
        names = "|".join(chunk).split("|")
        for name in dict.fromkeys(names):
            if name not in spellings:
                spellings[name] = numbers.setdefault(name.strip(), len(numbers) - 1)
        sizes.append(np.fromiter(map(str.count, chunk, repeat("|")), np.int64, len(chunk)) + 1)
        members.append(np.fromiter(map(spellings.__getitem__, names), np.int64, len(names)))
    groups, found = np.arange(len(texts)).repeat(np.concatenate(sizes)), np.concatenate(members)
    if len(found) == len(texts):
        with_comma = np.array(["," in text for text in texts])[codes]
        table.refuse(with_comma, "members", "would be a single item; put | or ; between members")
    if found.min() < 0:
        groups, found = groups[found >= 0], found[found >= 0]
    return list(numbers)[1:], groups, found, codes


def _one_a_column(table: Table, columns: list[str]) -> tuple[list[str], Ints, Ints, Ints]:
    numbers: dict[str, int] = {"": -1}
    cells = np.empty((len(table), len(columns)), np.int64)
    for place, column in enumerate(columns):
        codes, names = table.text(column, blank="")
        cells[:, place] = np.array([numbers.setdefault(n, len(numbers) - 1) for n in names])[codes]
    return list(numbers)[1:], np.nonzero(cells >= 0)[0], cells[cells >= 0], np.arange(len(table))


def _ticked(table: Table) -> tuple[list[str], Ints, Ints, Ints]:
    own = {table.name_of(name) for name in _OWN_COLUMNS if name in table}
    items = [name for name in table.names if name not in own]
    if not items:
        raise InputError(f"{table.files[0]} needs a column `members`, or one column an item")
    try:
        holders = [np.flatnonzero(table.booleans(item, blank=False)) for item in items]
    except InputError as error:
        raise InputError(
            f"{error}. With no column `members`, each other column is an item: list this one in "
            '`ignore`, or if it holds the members, set `columns = {members = "its heading"}`; '
            'for a member a column, `columns = {member1 = "Player 1", member2 = "Player 2"}`'
        ) from None
    members = np.arange(len(items)).repeat([len(rows) for rows in holders])
    return items, np.concatenate(holders), members, np.arange(len(table))
