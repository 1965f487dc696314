"""Hands each translator's rows to speech."""

from pathlib import Path

from slu_port.core.versions import Version, Versions
from slu_port.porting.job import Job
from slu_port.porting.translation import Ports
from slu_port.speech import subsets
from slu_port.speech.subsets import SUBSETS_NAME as SUBSETS_NAME


def save_subsets(job: Job, ports: Ports, folder: Path) -> None:
    """Without a dev set there was no search, and so there are no subsets to keep."""
    if job.inputs.dev:
        data = [
            Versions(None, (Version(row, "given", 1.0, translator=name),))
            for name, ported in ports.items()
            for row in ported.rows
        ]
        subsets.save_subsets(folder / SUBSETS_NAME, data, job.settings.model, job.recipe.target)
