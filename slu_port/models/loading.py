"""Opening a saved parser of any kind."""

from pkgutil import resolve_name

from slu_port.core.files import StrPath
from slu_port.core.manifest import saved_kind
from slu_port.core.parser import Parser
from slu_port.models.combination import Combination
from slu_port.models.model import Model

TRANSLATE_INPUT = "translate-input"
# It is named and not imported, since it brings the translators and the aligner with it.
_TRANSLATED_INPUT = "slu_port.transfer.translated_input:TranslatedInput"


def load_model(folder: StrPath, *, translator: object = None) -> Parser:
    """Open a saved model. One that sends its input to an online translator needs that named."""
    kind = saved_kind(folder)
    if kind == TRANSLATE_INPUT:
        return resolve_name(_TRANSLATED_INPUT).load(folder, translator)
    return Combination.load(folder) if kind == Combination.kind else Model.load(folder)
