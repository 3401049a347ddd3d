"""`finitum plugins`."""

import json
from typing import Any

import click

from finitum.cli.run import show
from finitum.errors import InputError, unknown
from finitum.output.formats import json_text
from finitum.presentation import ResultTable
from finitum.reference import describe_options, summary_of
from finitum.registry import Entry, current_registry


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def plugins(name: str | None, as_json: bool) -> None:
    """List the components and where they came from, or show the options of one."""
    registry = current_registry()
    entries = [entry for entry in registry.entries if name in (None, entry.cls.name)]
    if name and not entries:
        names = {entry.cls.name for entry in registry.entries}
        raise InputError("\n".join([unknown("component", name, names), *registry.warnings()]))
    components = [_describe(entry, with_options=bool(name)) for entry in entries]
    if as_json:
        failures = [{"source": source, "error": error} for source, error in registry.failures]
        click.echo(json_text({"components": components, "failures": failures}), nl=False)
        return
    from finitum.output.terminal import table_view

    for table in map(_options_table, components) if name else [_listing(components)]:
        show(table_view(table, len(table.rows)) if table.rows else table.title, "")
    for warning in registry.warnings():
        click.echo(warning)


def _describe(entry: Entry, with_options: bool) -> dict[str, Any]:
    return {
        "family": entry.cls.family,
        "name": entry.cls.name,
        "kind": entry.kind,
        "source": entry.plugin.source,
        "version": entry.plugin.version,
        "summary": summary_of(entry.cls),
        **({"options": describe_options(entry.cls)} if with_options else {}),
    }


def _family(component: dict[str, Any]) -> str:
    return " ".join(filter(None, [component["kind"], component["family"]]))


def _listing(components: list[dict[str, Any]]) -> ResultTable:
    rows = [[_family(c), c["name"], c["source"], c["summary"]] for c in components]
    return ResultTable("components", "Components", ["family", "name", "from", "what it is"], rows)


def _options_table(component: dict[str, Any]) -> ResultTable:
    rows = [
        [
            option["key"],
            option["expects"],
            "required" if option["required"] else _shown(option["default"]),
            option["help"],
        ]
        for option in component["options"]
    ]
    title = f"{component['name']} ({_family(component)}): {component['summary']}"
    return ResultTable("options", title, ["option", "takes", "default", "meaning"], rows)


def _shown(default: object) -> str:
    return "" if default in (None, [], {}) else json.dumps(default)
