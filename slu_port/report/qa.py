"""Until `qa` calls `write_report`."""

from slu_port.core.files import StrPath
from slu_port.qa.results import QaResults
from slu_port.report.page import write_report


def write_qa_report(results: QaResults, path: StrPath) -> None:
    write_report([results], path)
