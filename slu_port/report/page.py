"""`report.html`: the results of one port, or of several side by side."""

from collections.abc import Sequence

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath
from slu_port.porting.results import Results
from slu_port.qa.results import QaResults
from slu_port.report.answer import answer_of
from slu_port.report.layout import write_page
from slu_port.report.qa import write_qa_report
from slu_port.report.subsets import contribution, short_names, subset_chart


def write_report(runs: Sequence[Results | QaResults], path: StrPath) -> None:
    """One file that needs no network. Several runs get a comparison above their own reports."""
    if not runs:
        raise SettingsError(f"{path}: nothing to report; name at least one results.json")
    if isinstance(runs[0], QaResults):
        write_qa_report(runs[0], path)
        return
    write_page(
        path,
        "port.html",
        runs=runs,
        answer_of=answer_of,
        contribution=contribution,
        short_names=short_names,
        subset_chart=subset_chart,
    )
