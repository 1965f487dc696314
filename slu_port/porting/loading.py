"""Opening a saved model of any kind."""

from slu_port.core.files import StrPath
from slu_port.core.manifest import saved_kind
from slu_port.core.parser import Parser
from slu_port.models.combination import Combination
from slu_port.models.model import Model


def load_model(folder: StrPath, *, translator: object = None) -> Parser:
    """A saved model. One that sends its input to an online translator needs that named again."""
    kind = saved_kind(folder)
    if kind == "translate-input":
        from slu_port.transfer.translated_input import TranslatedInput

        return TranslatedInput.load(folder, translator)
    return Combination.load(folder) if kind == Combination.kind else Model.load(folder)
