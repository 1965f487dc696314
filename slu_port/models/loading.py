"""Opening a saved parser of any kind."""

from pkgutil import resolve_name

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath
from slu_port.core.manifest import saved_kind
from slu_port.core.parser import Parser
from slu_port.formats.lists import GivenLists, read_lists
from slu_port.models.combination import Combination
from slu_port.models.model import Model

TRANSLATE_INPUT = "translate-input"
# It is named and not imported, since it brings the translators and the aligner with it.
_TRANSLATED_INPUT = "slu_port.transfer.translated_input:TranslatedInput"


def load_model(
    folder: StrPath, *, translator: object = None, lists: GivenLists | None = None
) -> Parser:
    """Open a saved model. One that sends its input to an online translator needs that named.

    `lists` gives its labels more entries: a JSON or YAML file, or what such a file would hold.
    """
    entries, kind = None if lists is None else read_lists(lists), saved_kind(folder)
    if kind == TRANSLATE_INPUT:
        if entries is not None:
            raise SettingsError(
                f"{folder}: this model translates its input, so it cannot use lists in the "
                "new language; port again with --model neural"
            )
        return resolve_name(_TRANSLATED_INPUT).load(folder, translator)
    model = Combination.load(folder) if kind == Combination.kind else Model.load(folder)
    return model if entries is None else model.with_lists(entries)
