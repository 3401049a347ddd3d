"""The base of everything that a config can name."""

from typing import ClassVar

from finitum.options import coerce_fields


class Component:
    """An attrs class whose fields are its options and whose docstring is its help.

    A class that sets `family` starts a family; a subclass that sets `name` is a member.
    Making an instance converts each field to its annotated type, then calls `check`.
    """

    family: ClassVar[str]
    name: ClassVar[str]
    name_key: ClassVar[str] = "name"

    def __attrs_post_init__(self) -> None:
        coerce_fields(self)
        self.check()

    def check(self) -> None:
        """Raise `InputError` for a fault in the options that their types cannot show."""
