"""A file's bytes and text."""

from json import detect_encoding
from pathlib import Path

from finitum.errors import InputError

LARGEST_FILE = 2**30


def read_bytes(path: Path) -> bytes:
    """A file's content, if it is within the size limit."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than the limit of 1 GiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with every line ended by a line feed.

    Only Unicode says what it is. The same bytes are `Łódź` on one Windows and `£ódŸ` on another.
    """
    content = read_bytes(path)
    try:
        text = content.decode(encoding or detect_encoding(content))
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, row {row} is not {encoding or 'UTF-8'} text. Save the file as UTF-8, or set "
            '`encoding` beside `file`: `encoding = "cp1252"` for Western Windows, "cp1250" for '
            'Central European, "cp1251" for Cyrillic, and so on'
        ) from None
    if "\0" in text:
        raise InputError(f"{path} is not text; check the ending of its name, and `encoding`")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return text if text.endswith("\n") else text + "\n"
