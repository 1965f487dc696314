"""Problems that the user can fix. Each message says where, what, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class SluPortError(Exception):
    """The base of every error that is shown as one message, without a traceback."""


class CorpusError(SluPortError):
    """An input file or utterance is malformed."""


class SettingsError(SluPortError):
    """An option or a recipe asks for something impossible."""


class TranslatorError(SluPortError):
    """A translator is missing, refused or failed."""


class ModelError(SluPortError):
    """A saved folder is damaged, of another kind, or from a newer release."""


class OutputError(SluPortError):
    """Output cannot be written, or writing it would destroy something."""


class MissingDependencyError(SluPortError):
    """An optional library or program is not installed."""


class WorkerError(SluPortError):
    """A worker process or a cluster was lost."""


@contextmanager
def explained(kind: type[SluPortError], problem: str, remedy: str) -> Iterator[None]:
    """Turn any library's failure into `problem (its reason); remedy`.

    This is for pretrained models, whose download or damaged file fails in any of several libraries.
    """
    try:
        yield
    except SluPortError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise kind(f"{problem} ({reason}); {remedy}") from None
