"""`cache`: what is kept between runs, and clearing it."""

from typing import Annotated

import typer

from slu_port.cli.options import AsJson
from slu_port.cli.output import print_json, print_table

app = typer.Typer()


@app.command()
def cache(
    action: Annotated[
        str, typer.Argument(metavar="[show|clear]", help="Show the parts, or empty them.")
    ] = "show",
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PART]...", help="What to clear. Default: all but the translations."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Clear the translations too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or clear what is kept between runs."""
    from slu_port.core.cache import NAMESPACES, cache_folder, clear_cache

    if action not in ("show", "clear") or (action == "show" and (parts or everything)):
        raise typer.BadParameter("write `cache`, or `cache clear [PART]...`")
    if action == "clear":
        clear_cache(list(NAMESPACES) if everything else parts or ())
    if as_json:
        print_json({name: part.size() for name, part in NAMESPACES.items()})
    else:
        rows = ((name, part.size() / 1e6, part.holds) for name, part in NAMESPACES.items())
        print_table(("part", "MB", "holds"), rows, str(cache_folder()))
