"""From a saved folder of any kind to its service."""

from slu_port.core.files import StrPath
from slu_port.porting.loading import load_model
from slu_port.server.parsing import parser_service
from slu_port.server.service import Service


def load_service(folder: StrPath, *, translator: str | None = None) -> Service:
    """Load and verify the whole model now, so that a damaged one never starts serving."""
    return parser_service(load_model(folder, translator=translator))
