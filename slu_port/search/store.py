"""The scores of finished subsets, so that a search resumes and a new translator costs little."""

from pathlib import Path

from slu_port.core.cache_folder import cache_folder
from slu_port.core.files import write_file


class ScoreStore:
    """One small file a score: atomic, and safe for any number of runs at once."""

    def __init__(self) -> None:
        self._folder: Path = cache_folder() / "scores"

    def get(self, key: str) -> float | None:
        """The stored score, or None if it is missing or damaged."""
        try:
            return float((self._folder / key).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def put(self, key: str, score: float) -> None:
        """Keep a score exactly."""
        write_file(self._folder / key, repr(score))
