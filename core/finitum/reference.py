"""The help of a component, read from its class."""

import ast
import inspect
import itertools
import textwrap
from typing import Any

import attrs

from finitum.interfaces.component import Component
from finitum.options import Option, expectation, options_of
from finitum.output.formats import plain
from finitum.provenance import describe


def summary_of(cls: type[Component]) -> str:
    """The first paragraph of a component's docstring."""
    return " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())


def describe_options(cls: type) -> list[dict[str, Any]]:
    """Each option's key, type, default and help."""
    return [
        {
            "key": key,
            "expects": expectation(option.annotation),
            "required": option.required,
            "default": _default(option),
            "help": _attribute_docs(option.owner).get(option.attribute, ""),
        }
        for key, option in options_of(cls).items()
    ]


def _default(option: Option) -> object:
    default: Any = option.default
    if option.required or getattr(default, "takes_self", False):
        return None
    if isinstance(default, Component):
        return default.name
    is_factory = type(default) is type(attrs.Factory(list))
    return plain(describe(default.factory() if is_factory else default, []))


def _attribute_docs(cls: type) -> dict[str, str]:
    """Python keeps no record of a string under a field, so it is read from the source."""
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    except (OSError, TypeError, SyntaxError):
        return {}
    docs = {}
    for pair in itertools.pairwise(getattr(definition, "body", ())):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                docs[name] = " ".join(text.split())
    return docs
