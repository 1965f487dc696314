"""`slu-port report`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from slu_port.cli.options import OutFile

app = typer.Typer()


@app.command()
def report(
    results: Annotated[
        list[Path], typer.Argument(help="The results.json of each run, or its folder.")
    ],
    out: OutFile,
) -> None:
    """Compare ports or characters in one HTML report: which is better, and is it chance?"""
    from slu_port.report.page import write_report
    from slu_port.report.results import read_results

    check_html(out, "--out")
    shared = os.path.commonpath([path.resolve().parent for path in results])
    places = [path.resolve().relative_to(shared).as_posix() for path in results]
    write_report([*map(read_results, results)], out, places=places)


def check_html(path: Path, option: str) -> None:
    """Refuse any other name, so that a slip cannot put a report in place of data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint=option)
