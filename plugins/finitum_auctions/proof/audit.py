"""Checking a saved result against its proof and the original bids."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from finitum import CheckError, InputError, use_plugins
from finitum.config import ConfigSource, build_problem, load_config
from finitum.provenance import describe, file_hashes
from finitum_auctions.problem import Auction
from finitum_auctions.proof.checker import Checker

_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def verify(
    config: ConfigSource, folder: str | os.PathLike[str], *, overrides: Iterable[str] = ()
) -> list[str]:
    """Return the facts that a proof establishes, or raise `CheckError` for the claim that fails."""
    return list(findings(config, Path(folder), overrides))


def findings(config: ConfigSource, folder: Path, overrides: Iterable[str]) -> Iterator[str]:
    loaded, base = load_config(config, overrides)
    with use_plugins(*loaded.plugins):
        auction = build_problem(loaded.problem, base)
    if not isinstance(auction, Auction):
        raise InputError(f"only an auction has a proof, and this is {auction.name}")
    auction.load()
    if not (folder / "result.json").is_file():
        raise InputError(f"{folder} has no result.json")
    if not (folder / "proof.json").is_file():
        raise CheckError(f"{folder} has no proof.json; run with --set solver.proof=true")
    files: list[Path] = []
    describe(auction, files)
    try:
        result, proof = _read(folder / "result.json"), _read(folder / "proof.json")
        for path, digest in file_hashes(files).items():
            if digest not in result["provenance"]["inputs"].values():
                raise CheckError(f"{path} is not the file that the result was computed from")
        yield from Checker(auction, loaded.seed, result["answer"], proof).findings()
    except _DAMAGE as error:
        raise CheckError(f"the proof or the result is damaged: {error!r:.200}") from None


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
