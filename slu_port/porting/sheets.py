"""The sheets that a port leaves for people: translations to review, and a dev set to write."""

from collections.abc import Iterator
from pathlib import Path

from slu_port.core.utterance import Utterance
from slu_port.formats.sheets.dev import write_dev_sheet
from slu_port.formats.sheets.review import ReviewRow, corrected_rows, write_review
from slu_port.porting.job import Job
from slu_port.porting.translation import Ports

REVIEW_NAME = "review.xlsx"
DEV_SHEET_NAME = "dev.xlsx"


def read_corrections(job: Job, out: Path) -> list[Utterance]:
    """What the user has corrected in this folder's review sheets."""
    if corrections := corrected_rows(out / REVIEW_NAME, job.inputs.train):
        job.note(f"{len(corrections):,} corrected rows take the place of their translations.")
    return corrections


def write_sheets(job: Job, ports: Ports, out: Path) -> None:
    """Neither sheet is ever written over once it has been edited."""
    write_review(out / REVIEW_NAME, _least_trusted(ports))
    if not job.inputs.dev:
        drafts = (row for ported in ports.values() for row in ported.best)
        write_dev_sheet(out / DEV_SHEET_NAME, job.inputs.train, drafts)


def _least_trusted(ports: Ports) -> Iterator[ReviewRow]:
    """One row for each source utterance, since a correction replaces all its translations."""
    for outcomes in zip(*(ported.outcomes for ported in ports.values()), strict=True):
        rows = [
            ReviewRow(each.source, each.versions[0].row, each.versions[0].trust, name)
            for name, each in zip(ports, outcomes, strict=True)
            if each.versions
        ]
        dropped = ReviewRow(outcomes[0].source, None, 0.0, "")
        yield min(rows, key=lambda row: row.trust, default=dropped)
