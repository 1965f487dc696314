"""The `slu-port` command. Each module of commands imports the library late, to start fast."""

import logging
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from slu_port.cli import corpora, models, phrasebook, port, qa, speech
from slu_port.cli.console import AsJson, print_json, print_table
from slu_port.core.errors import SluPortError

_GROUPS = {
    "Port an assistant": ("port", "parse", "serve", "report"),
    "Look at your data and translators": ("check", "convert", "translators"),
    "Run one step alone": ("translate", "project", "search", "train", "lm", "score", "suggest"),
    "Other jobs": ("speech", "qa", "phrasebook", "cache"),
}


class _GroupedCommands(TyperGroup):
    """Lists the commands in `--help` under the headings of `_GROUPS`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(11), self.commands[name].get_short_help_str(100))
                        for name in names
                    ]
                )


app = typer.Typer(
    cls=_GroupedCommands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a rich traceback could show a key among the locals
    rich_markup_mode=None,
)
for _module in (port, corpora, models, speech, qa, phrasebook):
    app.add_typer(_module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"slu-port {version('slu-port')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Port an assistant to a language in which you have no annotated data."""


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


def run() -> None:
    """Run a command, and turn what the user can fix into one message."""
    messages = logging.getLogger("slu_port")
    messages.addHandler(logging.StreamHandler())
    messages.setLevel(logging.INFO)
    messages.propagate = False
    # Unwinding on a kill removes scratch files and stops workers, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="slu-port")
    except (SluPortError, OSError) as error:
        sys.exit(f"error: {error}")
