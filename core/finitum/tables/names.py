"""Matching the names that people type."""

import unicodedata
from collections.abc import Collection, Sequence

from finitum.errors import InputError, unknown


def folded(name: str) -> str:
    """A name without its letter case, spaces, hyphens and underscores."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letters.replace("_", " ").replace("-", " ").split())


def find_name(wanted: str, names: Collection[str]) -> str | None:
    """`wanted` itself, or else the only name that is another spelling of it."""
    if wanted in names:
        return wanted
    key = folded(wanted)
    matches = [name for name in names if folded(name) == key]
    return matches[0] if len(matches) == 1 else None


def lookalikes(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs among distinct names that differ only in letter case or width, or a final stop."""
    joined = "\0".join([*names, ""])
    plain = unicodedata.normalize("NFKC", joined).casefold().replace(".\0", "\0")
    if plain == joined:
        return []
    firsts: dict[str, str] = {}
    pairs = zip(map(firsts.setdefault, plain.split("\0"), names), names, strict=True)
    return [(first, name) for first, name in pairs if first != name]


def known_name(wanted: str, names: Collection[str], place: str, kind: str) -> str:
    """As `find_name`, but an unknown name is an error that offers the nearest."""
    found = find_name(wanted, names)
    if found is None:
        raise InputError(f"{place}: {unknown(kind, wanted, names)}")
    return found
