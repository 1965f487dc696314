import re

import typer

from slu_port.cli.main import app


def test_help_lists_every_command_and_the_main_job_first(cli):
    listed = re.findall(r"^  ([a-z]+) ", cli("--help").stdout, re.MULTILINE)
    assert listed[0] == "port"
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)


def test_the_version_is_shown(cli):
    assert re.fullmatch(r"slu-port \d+\.\d+\.\d+\n", cli("--version").stdout)
