"""Well-known translation models, their languages and their licences."""

from collections.abc import Iterator
from typing import NamedTuple

from slu_port.core.languages import base_language
from slu_port.translators.codes import closest_code, listed_code

_OPUS_EACH_WAY = {"de", "en", "es", "fr"}
_OPUS_WITH_ENGLISH = "ar ca cs da fi hi id it nl ru sv uk vi zh"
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
    """`is_published` is False for a name that is only worth looking for on this machine."""

    name: str
    licence: str
    is_published: bool = True


def known_models(source: str, target: str) -> Iterator[KnownModel]:
    """The models for a pair, those made for it first."""
    first, second = pair = base_language(source), base_language(target)
    others = set(pair) - {"en"}
    published = others <= _OPUS_EACH_WAY or (
        "en" in pair and others <= {*_OPUS_WITH_ENGLISH.split()}
    )
    yield KnownModel(f"Helsinki-NLP/opus-mt-{first}-{second}", "Apache-2.0 or CC BY 4.0", published)
    if first == "en" and second in ("de", "fr", "ro"):
        yield KnownModel("google-t5/t5-base", "Apache-2.0")
        yield KnownModel("google-t5/t5-small", "Apache-2.0")
    if _has(_M2M100, source, target):
        yield KnownModel("facebook/m2m100_418M", "MIT")
    if _has(_NLLB, source, target):
        yield KnownModel("facebook/nllb-200-distilled-600M", "CC BY-NC 4.0, non-commercial")


def check_pair(model: str, source: str, target: str) -> None:
    """Refuse a language that a well-known model lacks, before it is downloaded."""
    for family, codes in (("facebook/m2m100", _M2M100), ("facebook/nllb-200", _NLLB)):
        if model.startswith(family):
            listed_code(source, codes.split(), f"hf:{model}", any_script=True)
            listed_code(target, codes.split(), f"hf:{model}")


def _has(codes: str, source: str, target: str) -> bool:
    known = codes.split()
    return bool(closest_code(source, known, any_script=True) and closest_code(target, known))
