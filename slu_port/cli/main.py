"""The `slu-port` command. Each module of commands imports the library late, to start fast."""

import logging
import signal
import sys
from importlib import import_module

import typer

from slu_port.core.errors import SluPortError

app = typer.Typer(
    help="Port an intent and concept model to a language that has no annotated data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a rich traceback could show a key among the locals
    rich_markup_mode=None,
)

_COMMAND_MODULES = (
    *("port", "translators", "transfer", "train", "parse", "score", "lm", "formats", "suggest"),
    *("report", "serve", "speech", "qa", "phrasebook"),
)
for _name in _COMMAND_MODULES:
    app.add_typer(import_module(f"slu_port.cli.{_name}").app)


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
