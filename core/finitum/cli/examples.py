"""`finitum example` and `finitum demo`."""

import shlex
import shutil
from pathlib import Path

import click

from finitum.cli.running import run, run_options
from finitum.errors import InputError, unknown
from finitum.registry import current_registry


@click.command()
@click.argument("kind", required=False)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def example(kind: str | None, folder: Path | None) -> None:
    """List the shipped examples, or copy one to DIR (by default ./KIND)."""
    if kind is None:
        examples = current_registry().examples()
        for name, source in sorted(examples.items()):
            click.echo(f"{name:{max(map(len, examples))}}  {_description(source)}".rstrip())
        return
    source, folder = _find(kind), folder or Path(kind)
    files = [path for path in sorted(source.rglob("*")) if "__pycache__" not in path.parts]
    copies = {folder / path.relative_to(source): path for path in files if path.is_file()}
    if taken := next((target for target in copies if target.exists()), None):
        raise InputError(f"{taken} already exists; choose another folder")
    try:
        for target, path in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
    except OSError as error:
        raise InputError(f"cannot copy to {folder}: {error.strerror}") from None
    click.echo(f"Copied. Now try: finitum run {shlex.quote(str(folder / 'run.toml'))}")


@click.command()
@click.argument("kind", default="auction")
@run_options
def demo(kind: str, **options: object) -> None:
    """Run a shipped example, by default an auction."""
    click.get_current_context().invoke(run, config=_find(kind) / "run.toml", **options)


def _find(kind: str) -> Path:
    registry = current_registry()
    examples = registry.examples()
    if kind not in examples:
        raise InputError("\n".join([unknown("example", kind, examples), *registry.warnings()]))
    return examples[kind]


def _description(folder: Path) -> str:
    """The comment on the first line of an example's config."""
    first_line = (folder / "run.toml").read_text(encoding="utf-8").partition("\n")[0]
    return first_line.lstrip("# ") if first_line.startswith("#") else ""
