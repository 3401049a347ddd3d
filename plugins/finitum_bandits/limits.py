"""The sizes and magnitudes that are accepted."""

from finitum import OptionError

ARMS = 10_000
SIZE = 1_000
ROUNDS = 10**12
REPEATS = 100_000
LOWEST_SCALE, HIGHEST_SCALE = 1e-100, 1e100


def check_game(arms: int, size: int, max_value: float) -> None:
    """Refuse a game that cannot be played, or is too large."""
    if not 1 <= arms <= ARMS:
        raise OptionError(f"there are {arms:,} arms; there must be from 1 to {ARMS:,}")
    if size > arms:
        raise OptionError(f"is {size}, but there are only {arms} arms", "size")
    check_count("size", size, SIZE)
    if not LOWEST_SCALE <= max_value <= HIGHEST_SCALE:
        scales = f"from {LOWEST_SCALE:g} to {HIGHEST_SCALE:g}"
        raise OptionError(f"must be {scales}, not {max_value:g}", "max_value")


def check_count(key: str, count: int, most: int) -> None:
    if not 1 <= count <= most:
        raise OptionError(f"must be from 1 to {most:,}, not {count:,}", key)
