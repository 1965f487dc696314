"""Publishing the results of a port or of a character, and opening them again."""

from pathlib import Path
from typing import Literal

import msgspec

from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import StrPath, read_bytes, write_file
from slu_port.core.written import is_ours
from slu_port.porting.results import RESULTS_VERSION, Results
from slu_port.qa.evaluation import QaResults
from slu_port.report.page import write_report
from slu_port.report.runs import Run

RESULTS_NAME, REPORT_NAME = "results.json", "report.html"


class _Heading(msgspec.Struct):
    format_version: int = RESULTS_VERSION
    kind: str | None = None
    settings: object = None
    """Release 0.2.0 wrote no kind, and only its characters' results have settings."""


def write_results(results: Run, folder: StrPath) -> None:
    """Write `results.json` and `report.html` into a folder that `publishing` gave."""
    kind = "character" if isinstance(results, QaResults) else "port"
    content = msgspec.json.encode({"kind": kind, **msgspec.to_builtins(results)})
    write_file(Path(folder, RESULTS_NAME), msgspec.json.format(content))
    write_report([results], Path(folder, REPORT_NAME))


def read_results(path: StrPath) -> Run:
    """Open the `results.json` of `port` or `qa port`, given the file or its folder."""
    file = Path(path, RESULTS_NAME) if Path(path).is_dir() else path
    content = read_bytes(file)
    try:
        heading = msgspec.json.decode(content, type=_Heading)
        kind = heading.kind or ("character" if heading.settings else "port")
        if heading.format_version > RESULTS_VERSION:
            raise CorpusError(f"{file}: written by a newer release; upgrade slu_port")
        return msgspec.json.decode(content, type=QaResults if kind == "character" else Results)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CorpusError(
            f"{file}: not the results of a port ({error}); name a port's --out folder"
        ) from None


def check_kind(out: Path, kind: Literal["port", "character"]) -> None:
    """Refuse a folder that holds the other kind of port, which would be lost."""
    if is_ours(out / RESULTS_NAME):
        held = "character" if isinstance(read_results(out), QaResults) else "port"
        if held != kind:
            what = "a character" if held == "character" else "an assistant's port"
            raise OutputError(f"{out}: this folder holds {what}; choose another --out")
