"""The base of everything that a config can name."""

from typing import ClassVar


class Component:
    """An attrs class whose fields are its options and whose docstring is its help.

    A class that sets `family` starts a family; a subclass that sets `name` is a member.
    """

    family: ClassVar[str]
    name: ClassVar[str]

    def check(self) -> None:
        """Raise `InputError` for a fault in the options that their types cannot show."""
