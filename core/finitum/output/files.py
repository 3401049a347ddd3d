"""Writing files so that a failure leaves nothing half-written and loses nothing."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from finitum.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as staging:
        _write(Path(staging, path.name), content)
        Path(staging, path.name).replace(path)


def save_together(
    folder: Path,
    files: Mapping[str, bytes],
    protected: Iterable[Path] = (),
    outdated: Iterable[str] = (),
) -> None:
    """Write all the files or none. The last appears last, so it marks a complete set.

    Files in the way, and those named as `outdated`, move to a numbered folder in `earlier/`.
    """
    inputs = {path.resolve() for path in protected}
    for name in files:
        if Path(name).name != name:
            raise InputError(f"{name!r} is not a plain file name")
        if (folder / name).resolve() in inputs:
            raise InputError(f"saving would replace the input {folder / name}; use another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as staging:
            for name, content in files.items():
                _write(Path(staging, name), content)
            present = {p.name for p in folder.iterdir() if p.resolve() not in inputs}
            old = [n for n in dict.fromkeys([*reversed(list(files)), *outdated]) if n in present]
            archive = _new_archive(folder) if old else folder
            _move_all(
                [(folder / name, archive / name) for name in old]
                + [(Path(staging, name), folder / name) for name in files]
            )
    except OSError as error:
        raise InputError(f"cannot save to {folder}: {error.strerror}") from None


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _new_archive(folder: Path) -> Path:
    candidates = (folder / "earlier" / str(number) for number in itertools.count(1))
    archive = next(path for path in candidates if not path.exists())
    archive.mkdir(parents=True)
    return archive


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
