"""Every code in each service's and model's own list, as a user would name its language."""

from types import SimpleNamespace

import deepl
import pytest
from deep_translator.constants import GOOGLE_LANGUAGES_TO_CODES

from slu_port.core.errors import TranslatorError
from slu_port.core.languages import language_tag
from slu_port.translators.hf import check_pair, list_models, make_prompt
from slu_port.translators.registry import find_engine

MICROSOFT = """
    af sq am ar hy as az bn ba eu bho brx bs bg yue ca hne lzh zh-Hans zh-Hant sn hr cs da prs dv
    doi nl en et fo fj fil fi fr fr-ca gl ka de el gu ht ha he hi mww hu is ig id ikt iu iu-Latn ga
    it ja kn ks kk km rw tlh-Latn tlh-Piqd gom ko kmr ky lo lv lt ln dsb lug mk mai mg ms ml mt mni
    mi mr mn-Cyrl mn-Mong my ne nb nya or ps fa pl pt pt-pt pa otq ro run ru sm sr-Cyrl sr-Latn st
    nso tn sd si sk sl so es sw sv ty ta tt te th bo ti to tr tk uk hsb ur ug uz vi cy xh yo yua zu
"""
LIBRE = """
    ar az bg bn ca cs da de el en eo es et eu fa fi fr ga gl he hi hu id it ja ko ky lt lv ms nb nl
    pl pt pt-BR ro ru sk sl sq sr sv th tl tr uk ur vi zh zh-Hant
"""
DEEPL = {code for name, code in vars(deepl.Language).items() if name.isupper()}
GOOGLE = set(GOOGLE_LANGUAGES_TO_CODES.values())
TARGETS = {
    "microsoft": MICROSOFT.split(),
    "libre": LIBRE.split(),
    "deepl": DEEPL - {"en", "pt", "zh"},
    "google": GOOGLE,
    "google-cloud": [*GOOGLE - {"iw", "jw"}, "he", "jv", "pt-PT", "fr-CA", "ms-Arab", "pa-Arab"],
}


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    for service in ("DEEPL", "MICROSOFT", "GOOGLE_CLOUD"):
        monkeypatch.setenv(f"{service}_API_KEY", "key")


def engine(kind, source, target):
    return find_engine(kind)("http://127.0.0.1:9", *map(language_tag, (source, target)))


@pytest.mark.parametrize("kind", TARGETS)
def test_each_of_a_services_languages_gets_its_own_code(kind):
    sent = {code: engine(kind, "en", code).codes[1].lower() for code in TARGETS[kind]}
    assert sent == {code: code.lower() for code in TARGETS[kind]}


@pytest.mark.parametrize(
    ("kind", "tag", "source", "target"),
    [
        ("microsoft", "ku", "kmr", "kmr"),
        ("microsoft", "ckb", "ku", "ku"),
        ("microsoft", "tl", "fil", "fil"),
        ("microsoft", "no", "nb", "nb"),
        ("microsoft", "zh-TW", "zh-Hant", "zh-Hant"),
        ("microsoft", "nn", "nn", "nn"),
        ("deepl", "fil", "tl", "tl"),
        ("deepl", "zh-HK", "zh", "zh-Hant"),
        ("deepl", "es-AR", "es", "es-419"),
        ("libre", "pt-PT", "pt", "pt"),
        ("google-cloud", "nb", "no", "no"),
        ("mymemory", "hr", "hr-HR", "hr-HR"),
    ],
)
def test_another_name_for_a_language_finds_it(kind, tag, source, target):
    assert engine(kind, tag, tag).codes == (source, target)


@pytest.mark.parametrize(
    ("kind", "tag"), [("google", "gsw"), ("deepl", "sr-Latn"), ("google", "nn")]
)
def test_a_near_language_or_another_script_is_never_sent_in_its_place(kind, tag):
    with pytest.raises(TranslatorError, match="does not have the language"):
        engine(kind, "en", tag)


def test_serbian_that_was_cached_as_croatian_is_not_served_but_other_paid_work_is():
    assert engine("microsoft", "en", "es").version == "http://127.0.0.1:9"
    assert engine("microsoft", "en", "hr").version != "http://127.0.0.1:9"


def prompt(family, tokens, source, target, own=(None, None)):
    tokenizer = SimpleNamespace(get_vocab=lambda: tokens, source_lang=own[0], target_lang=own[1])
    return make_prompt("hf:m", {"model_type": family}, tokenizer, source, target)


def test_nllb_takes_every_language_that_it_lists_and_is_offered_for_it():
    nllb = pytest.importorskip("transformers.models.nllb.tokenization_nllb")
    codes = nllb.FAIRSEQ_LANGUAGE_CODES
    for code in codes:
        assert prompt("m2m_100", codes, "en", language_tag(code)).target_tokens == (code,)
        assert any("nllb" in model.spec for model in list_models("en", code)), code
    found = [prompt("m2m_100", codes, "en", tag).target_tokens[0] for tag in ("ko", "ps", "no")]
    assert found == ["kor_Hang", "pbt_Arab", "nob_Latn"]
    with pytest.raises(TranslatorError, match="does not have the language kw"):
        check_pair("facebook/nllb-200-distilled-600M", "en", "kw")


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("zh", "cmn_Hans"),
        ("zh-TW", "cmn_Hant"),
        ("yue", "yue_Hant"),
        ("pt-BR", "pob"),
        ("pt-PT", "por"),
    ],
)
def test_opus_mt_is_told_the_script_and_the_variety(tag, code):
    tokens = [
        f">>{each}<<" for each in ["cmn", "cmn_Hans", "cmn_Hant", "yue", "yue_Hant", "pob", "por"]
    ]
    assert prompt("marian", tokens, "en", tag, ("eng", "zho")).source_tokens == (f">>{code}<<",)


@pytest.mark.parametrize(
    ("own", "fits"),
    [
        ("eng", False),
        ("en", False),
        ("it+pt", False),
        ("fra", True),
        ("roa", True),
        ("ROMANCE", True),
    ],
)
def test_opus_mt_takes_only_its_own_language_or_family(own, fits):
    if fits:
        assert prompt("marian", [], "fr", "es", (own, "spa")).source_tokens == ()
    else:
        with pytest.raises(TranslatorError, match="not fr to es"):
            prompt("marian", [], "fr", "es", (own, "spa"))
