"""The translation models on the Hugging Face hub that we know of, and which one is the default.

Names come only from these lists, so the hub is never searched. `opus_mt.json` has the Opus-MT
`pairs` that are named for their two languages, less those that their publisher scores well below
M2M100, and the `better` models for some pairs. docs/translators.md says how it was checked.
"""

import os
import time
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

from slu_port.core.cache import PRETRAINED, fingerprint
from slu_port.core.languages import base_language
from slu_port.core.pretrained import find_downloaded
from slu_port.translators.codes import find_code, require_code

_OPUS_LICENCE = "Apache-2.0 or CC BY 4.0"
_REFUSAL_SECONDS = 24 * 60 * 60
_M2M100 = """
    af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha
    he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my
    ne nl no ns=nso oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz
    vi wo xh yi yo zh zu
"""
_NLLB = """
    ace ace_Arab acm_Arab acq_Arab aeb af ajp_Arab ak am apc ar ars ary arz as ast awa ay az
    azb_Arab ba ban be bem bg bho bjn bjn_Arab bm bn bo bs bug ca ceb cjk ckb crh_Latn cs cy da de
    din dyu dz ee el en eo es et eu fa ff fi fil fj fo fon fr fur ga gd gl gn gu ha he hi hne hr ht
    hu hy id ig ilo is it ja jv ka kab kac kam kbp kea kg ki kk km kmb kn ko kr kr_Arab ks ks_Deva
    ku ky lb lg li lij lmo ln lo lt ltg lua luo lus lv mag mai mg mi min mk ml mn mni mos mr ms mt
    my nb ne nl nn nso nus ny oc om or pa pag pap pl ps pt qu rn ro ru rw sa sat_Beng sc scn sd sg
    shn si sk sl sm sn so sq sr ss st su sv sw szl ta taq taq_Tfng te tg th ti tk tn tpi tr ts tt
    tum tzm_Tfng ug uk umb ur uz vec vi war wo xh yi yo yue zh zh_Hant zu
"""


class KnownModel(NamedTuple):
    """One model or, for a route through English, two."""

    names: tuple[str, ...]
    licence: str
    may_be_default: bool = True

    @property
    def spec(self) -> str:
        """How to name it as a translator."""
        return "+en+".join(f"hf:{name}" for name in self.names)

    @property
    def is_downloaded(self) -> bool:
        """Whether all of it is on this machine."""
        return all(map(find_downloaded, self.names))

    def find_refusal(self) -> str | None:
        """Why it could not be downloaded, if that was within a day and it is still missing."""
        if self.is_downloaded or not (found := PRETRAINED.get([self._key]).get(self._key)):
            return None
        when, reason = msgspec.json.decode(found, type=tuple[float, str])
        return reason if 0 <= time.time() - when < _REFUSAL_SECONDS else None

    def remember_refusal(self, reason: str) -> None:
        """Note that it could not be downloaded, so that the next ports do not wait for it."""
        PRETRAINED.put({self._key: msgspec.json.encode((time.time(), reason))})

    @property
    def _key(self) -> str:
        hub = [os.environ.get(name) for name in ("HF_ENDPOINT", "HF_HUB_OFFLINE")]
        return fingerprint("refusal", self.names, hub)


class _Opus(msgspec.Struct):
    pairs: dict[str, str]
    better: dict[str, str]


def list_models(source: str, target: str) -> Iterator[KnownModel]:
    """The models for a pair, best first."""
    yield from (KnownModel((name,), _OPUS_LICENCE) for name in _list_opus(source, target))
    legs = tuple(next(_list_opus(*pair), "") for pair in ((source, "en"), ("en", target)))
    if all(legs):
        yield KnownModel(legs, _OPUS_LICENCE)
    # In its three languages T5 is half the size of M2M100, which has a hundred to share.
    has_t5 = base_language(source) == "en" and base_language(target) in ("de", "fr", "ro")
    if has_t5:
        yield KnownModel(("google-t5/t5-base",), "Apache-2.0")
    if _has_pair(_M2M100, source, target):
        yield KnownModel(("facebook/m2m100_418M",), "MIT")
    if has_t5:
        yield KnownModel(("google-t5/t5-small",), "Apache-2.0")
    if _has_pair(_NLLB, source, target):
        licence = "CC BY-NC 4.0, non-commercial"
        yield KnownModel(("facebook/nllb-200-distilled-600M",), licence, may_be_default=False)


def list_default_models(source: str, target: str) -> list[KnownModel]:
    """The models to try when no translator is named, or `$SLU_PORT_NEURAL_TRANSLATOR`."""
    if own := os.environ.get("SLU_PORT_NEURAL_TRANSLATOR"):
        return [] if own.lower() == "none" else [KnownModel((own,), "its own")]
    return [model for model in list_models(source, target) if model.may_be_default]


def _list_opus(source: str, target: str) -> Iterator[str]:
    opus = _load_opus()
    codes = {code for pair in opus.better for code in pair.split("-")}
    # A `better` model may have several scripts, and refuses one that it lacks when it is opened.
    first, second = (find_code(tag, sorted(codes), any_script=True) for tag in (source, target))
    names = [opus.better.get(f"{first}-{second}")]
    first = find_code(source, opus.pairs, any_script=True)
    if first and (second := find_code(target, opus.pairs[first].split())):
        names.append(f"{first}-{second}")
    return (f"Helsinki-NLP/opus-mt-{name}" for name in dict.fromkeys(names) if name)


@cache
def _load_opus() -> _Opus:
    return msgspec.json.decode((files(__package__) / "opus_mt.json").read_bytes(), type=_Opus)


def check_pair(model: str, source: str, target: str) -> None:
    """Refuse a language that a well-known model lacks, before it is downloaded."""
    for family, codes in (("facebook/m2m100", _M2M100), ("facebook/nllb-200", _NLLB)):
        if model.startswith(family):
            require_code(source, codes.split(), f"hf:{model}", any_script=True)
            require_code(target, codes.split(), f"hf:{model}")


def _has_pair(codes: str, source: str, target: str) -> bool:
    known = codes.split()
    return bool(find_code(source, known, any_script=True) and find_code(target, known))
