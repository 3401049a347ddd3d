"""Writing files so that a failure leaves nothing half-written and loses nothing."""

import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from finitum.errors import InputError


@contextmanager
def saving_to(place: Path) -> Iterator[None]:
    """Turn a refusal by the file system into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot save to {place}: {error.strerror}") from None


def check_writable(folder: Path) -> None:
    """Raise `InputError` now if nothing could be saved in this folder. It is not created."""
    with saving_to(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"?")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step. It keeps its permissions, and a link to it stays a link."""
    target = path.resolve()
    with saving_to(path), _staging(target.parent) as staging:
        _write(staging / "new", content)
        if target.is_file():
            shutil.copymode(target, staging / "new")
        (staging / "new").replace(target)


def save_together(folder: Path, files: Mapping[str, bytes], protected: Iterable[Path] = ()) -> None:
    """Write all the files or none. The last appears last, so it marks a complete set.

    Files in the way move to a numbered folder in `earlier/`. So do those that an earlier copy of
    the last file lists under the JSON key `files`.
    """
    inputs = {path.resolve() for path in protected}
    for name in files:
        if Path(name).name != name:
            raise InputError(f"{name!r} is not a plain file name")
        if (folder / name).resolve() in inputs:
            raise InputError(f"saving would replace the input {folder / name}; use another folder")
    with saving_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _staging(folder) as staging:
            for name, content in files.items():
                _write(staging / name, content)
            present = {p.name for p in folder.iterdir() if p.resolve() not in inputs}
            index, *others = reversed(list(files))
            outdated = dict.fromkeys([index, *others, *_listed_in(folder / index)])
            old = [name for name in outdated if name in present]
            archive = _new_archive(folder) if old else folder
            _move_all(
                [(folder / name, archive / name) for name in old]
                + [(staging / name, folder / name) for name in files]
            )


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Named before it is made, so that Ctrl-C at no moment leaves it behind."""
    staging = folder / f".saving-{os.urandom(8).hex()}"
    try:
        staging.mkdir(0o700)
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _listed_in(index: Path) -> list[str]:
    try:
        return [str(name) for name in json.loads(index.read_bytes())["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _new_archive(folder: Path) -> Path:
    candidates = (folder / "earlier" / str(number) for number in itertools.count(1))
    archive = next(path for path in candidates if not path.exists())
    archive.mkdir(parents=True)
    return archive


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            # Listed first, since Ctrl-C may come just after the move.
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise
