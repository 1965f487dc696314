"""From a saved folder of any kind to its service."""

from slu_port.core.files import StrPath
from slu_port.core.manifest import saved_kind
from slu_port.porting.loading import load_model
from slu_port.qa import character
from slu_port.server.parsing import parser_service
from slu_port.server.qa import character_service
from slu_port.server.service import Service


def load_service(folder: StrPath, *, translator: str | None = None) -> Service:
    """Load and verify the whole model now, so that a damaged one never starts serving."""
    if saved_kind(folder) == character.KIND:
        return character_service(character.Character.load(folder))
    return parser_service(load_model(folder, translator=translator))
