"""The help of components, taken from their own classes."""

import ast
import inspect
import itertools
import textwrap
from collections.abc import Iterator
from typing import Any, get_args

import attrs

from finitum.interfaces.component import Component
from finitum.options import Option, expectation, options_of
from finitum.provenance import describe
from finitum.registry import Entry


def entry_help(entry: Entry) -> dict[str, Any]:
    """A component's name, source, help and options, as plain data."""
    return {
        "family": entry.cls.family,
        "name": entry.cls.name,
        "kind": entry.kind,
        "source": entry.plugin.source,
        "version": entry.plugin.version,
        "help": inspect.cleandoc(entry.cls.__doc__ or ""),
        "options": list(_options_help(entry.cls)),
    }


def _options_help(cls: type, within: tuple[type, ...] = (), prefix: str = "") -> Iterator[Any]:
    for key, option in options_of(cls).items():
        computed = option.required or hasattr(option.default, "factory")
        yield {
            "name": prefix + key,
            "type": expectation(option.annotation),
            "required": option.required,
            "default": None if computed else describe(option.default, []),
            "help": _field_help(cls, option),
        }
        for record in _records(option.annotation):
            if record not in within:
                yield from _options_help(record, (*within, record), f"{prefix}{key}.")


def _records(annotation: Any) -> Iterator[type]:
    for argument in get_args(annotation):
        yield from _records(argument)
    is_attrs = isinstance(annotation, type) and attrs.has(annotation)
    if is_attrs and not issubclass(annotation, Component) and "from_option" not in dir(annotation):
        yield annotation


def _field_help(cls: type, option: Option) -> str:
    """The field's `help` metadata, or else the string that follows it in the source."""
    if text := attrs.fields_dict(cls)[option.attribute].metadata.get("help"):
        return str(text)
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(option.owner))).body[0]
    except (OSError, TypeError, SyntaxError):
        return ""
    for statement, following in itertools.pairwise(definition.body):
        match statement, following:
            case ast.AnnAssign(ast.Name(option.attribute)), ast.Expr(ast.Constant(str(text))):
                return " ".join(text.split())
    return ""
