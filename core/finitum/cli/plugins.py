"""`finitum plugins`."""

import json
from typing import Any

import click

from finitum.cli.running import json_option
from finitum.errors import InputError, unknown
from finitum.output.formats import json_text, plain
from finitum.presentation import ResultTable
from finitum.reference import entry_help
from finitum.registry import current_registry


@click.command()
@click.argument("name", required=False)
@json_option
def plugins(name: str | None, as_json: bool) -> None:
    """List the components and their sources, or show the options of one."""
    registry = current_registry()
    entries = [entry for entry in registry.entries if name in (None, entry.cls.name)]
    if name and not entries:
        message = unknown("component", name, (entry.cls.name for entry in registry.entries))
        raise InputError("\n".join([message, *registry.warnings()]))
    components = [entry_help(entry) for entry in entries]
    if as_json:
        failed = [{"source": source, "error": error} for source, error in registry.failures]
        click.echo(json_text({"components": components, "failures": failed}), nl=False)
    elif name:
        click.echo("\n".join(map(_manual, components)), nl=False)
    else:
        _print_list(components, registry.warnings())


def _print_list(components: list[dict[str, Any]], warnings: list[str]) -> None:
    from finitum.output.terminal import new_console, terminal_table

    rows = [(_family(c), c["name"], c["source"], c["help"].partition("\n")[0]) for c in components]
    table = ResultTable("plugins", "", ["Family", "Name", "From", "What it is"], rows)
    new_console().print(terminal_table(table))
    for warning in warnings:
        click.echo(warning)


def _family(component: dict[str, Any]) -> str:
    return " ".join(filter(None, [component["kind"], component["family"]]))


def _manual(component: dict[str, Any]) -> str:
    page = click.HelpFormatter()
    page.write_text(f"{component['name']}: {_family(component)}, from {component['source']}")
    page.write_paragraph()
    page.write_text(component["help"])
    if component["options"]:
        with page.section("Options"):
            page.write_dl([(option["name"], _option(option)) for option in component["options"]])
    return page.getvalue()


def _option(option: dict[str, Any]) -> str:
    terms = [option["type"]]
    if option["required"]:
        terms.append("required")
    elif option["default"] is not None:
        terms.append(f"default {json.dumps(plain(option['default']))}")
    return f"{option['help']} [{'; '.join(terms)}]".strip()
