"""What can translate a language pair now, and what installing would add."""

import os
from collections.abc import Iterator

import msgspec

from slu_port.core.extras import installed
from slu_port.core.languages import language_tag
from slu_port.core.pretrained import downloaded
from slu_port.translators.apertium.modes import (
    PACKAGES,
    find_routes,
    install_command,
    installed_modes,
)
from slu_port.translators.hf.catalogue import known_models
from slu_port.translators.hf.engine import LIBRARIES

MAX_DEFAULTS = 5
NEEDS_HF_EXTRA = "the hf extra"
_SERVICE_KEYS = {
    "deepl": "DEEPL_API_KEY",
    "google-cloud": "GOOGLE_CLOUD_API_KEY",
    "microsoft": "MICROSOFT_API_KEY",
    "mymemory": None,
}


class Offer(msgspec.Struct, frozen=True):
    """A translator for a pair. `needs` is what it lacks, and None if it is ready."""

    spec: str
    licence: str
    needs: str | None = None
    online: bool = False
    default: bool = False

    @property
    def status(self) -> str:
        """Whether it is ready, in words."""
        if self.needs:
            return f"needs {self.needs}"
        return "ready, default" if self.default else "ready"


def list_translators(source: str, target: str) -> list[Offer]:
    """Offline translators, best first, then online services. This contacts nothing."""
    source, target = language_tag(source), language_tag(target)
    offline = [*_neural(source, target), *_apertium(source, target)]
    offline.sort(key=lambda offer: offer.needs is not None)
    return [
        *(
            msgspec.structs.replace(offer, default=offer.needs is None and rank < MAX_DEFAULTS)
            for rank, offer in enumerate(offline)
        ),
        *_services(),
    ]


def _neural(source: str, target: str) -> Iterator[Offer]:
    for model in known_models(source, target):
        if not installed(*LIBRARIES):
            needs = NEEDS_HF_EXTRA
        else:
            needs = "" if downloaded(model.name) else "a download, made on first use"
        if model.is_published or not needs:
            yield Offer(f"hf:{model.name}", model.licence, needs or None)


def _apertium(source: str, target: str) -> Iterator[Offer]:
    present = installed_modes()
    for route in find_routes(source, target, {*present, *PACKAGES}):
        absent = [mode for mode in route if mode not in present]
        yield Offer(
            f"apertium:{'+'.join(route)}", "GPL", install_command(absent) if absent else None
        )


def _services() -> Iterator[Offer]:
    for service, key in _SERVICE_KEYS.items():
        needs = f"a key in {key}" if key and not os.environ.get(key) else None
        yield Offer(service, "its terms of service", needs, online=True)
    yield Offer("libre:URL", "its server's terms", "a LibreTranslate server", online=True)
    yield Offer("llm:MODEL@URL", "its model's terms", "an OpenAI-compatible server", online=True)
    yield Offer(
        "google",
        "its terms of service",
        "a page that now often refuses programs; use google-cloud",
        online=True,
    )
