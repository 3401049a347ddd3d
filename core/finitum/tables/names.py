"""Matching the names that people type."""

import difflib
import unicodedata
from collections.abc import Collection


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


def suggestion(wanted: str, names: Collection[str]) -> str:
    """A sentence that offers the nearest name, or else lists some."""
    if close := difflib.get_close_matches(wanted, list(names), n=1):
        return f"Did you mean {close[0]!r}?"
    shown = ", ".join(repr(name[:40]) for name in list(names)[:12]) or "none"
    return f"Found: {shown}{', ...' if len(names) > 12 else '.'}"
