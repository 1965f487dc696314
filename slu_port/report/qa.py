"""The HTML report on a question-answering character."""

from slu_port.core.files import StrPath
from slu_port.qa.evaluation import Evaluation
from slu_port.qa.results import QaResults
from slu_port.report.charts import Chart, Point, Series
from slu_port.report.layout import write_page
from slu_port.report.subsets import short_names, subset_chart


def write_qa_report(results: QaResults, path: StrPath) -> None:
    """One file that needs no network. It shows test if there is one, and otherwise dev."""
    write_page(
        path,
        "qa.html",
        run=results,
        scores=results.test or results.dev,
        short=short_names(list(results.dropped)),
        error_return_chart=_error_return_chart,
        subset_chart=subset_chart,
    )


def _error_return_chart(scores: Evaluation) -> Chart:
    curve = [Point(0.0, 0.0), *(Point(cut.return_rate, cut.error_rate) for cut in scores.curve)]
    note = f"{scores.return_rate:.1f}% answered, {scores.error_rate:.1f}% wrongly"
    chosen = Point(scores.return_rate, scores.error_rate, note)
    series = (
        Series("every threshold", curve, dots=False),
        Series("this character", [chosen], line=False),
    )
    return Chart("return rate, %", "errors, % of all questions", series)
