"""`python -m slu_port` is the `slu-port` command."""

from slu_port.cli.main import run

run()
