"""`hf:MODEL`: neural translation on this machine, by CTranslate2.

The file has the engine, then the well-known models that it offers, and then how each family of
models is told its languages.
"""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import category

import msgspec
from anyascii import anyascii
from langcodes import tag_is_valid

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError, explained
from slu_port.core.extras import installed, require
from slu_port.core.languages import base_language
from slu_port.core.pretrained import Checkpoint, find_downloaded, quiet_transformers
from slu_port.core.threads import CORES
from slu_port.lang.punctuation import as_sentence
from slu_port.lang.tokens import tokenize
from slu_port.translators.checks import has_letters
from slu_port.translators.codes import find_code, is_same_language, require_code
from slu_port.translators.engine import Answers, Engine, Offer, translate_in_parts
from slu_port.translators.marks import Marked
from slu_port.translators.shield.literals import Literal
from slu_port.translators.shield.translator import STAND_IN, StandIns

_log = logging.getLogger(__name__)

NEEDS_HF_EXTRA = "the hf extra"
_LIBRARIES = ("ctranslate2", "sentencepiece", "torch", "transformers")
_BEAM_SIZE = 1  # on short utterances a beam is slower and no better
_BATCH_TOKENS = 1_024
_PART_BYTES = 400
_REVISION = 4  # raise it when a change to what we send changes the translations
_one_load_at_a_time = threading.Lock()  # the lazy imports of transformers are not thread-safe

_MARIAN_TARGET = re.compile(r">>(\w+)<<")
_NLLB_LANGUAGE = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")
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


class Prompt(NamedTuple):
    """What tells a model its languages: a `prefix` to each text, or tokens on either side."""

    prefix: str = ""
    source_tokens: tuple[str, ...] = ()
    target_tokens: tuple[str, ...] = ()


class _Loaded(NamedTuple):
    network: Any
    tokenizer: Any
    prompt: Prompt


class NeuralModel(Engine):
    """Marian (Opus-MT), M2M100, NLLB or T5, by hub name or folder."""

    adds_style = True

    def __init__(self, model: str, source: str, target: str) -> None:
        self.name = f"hf:{model}"
        require(*_LIBRARIES, purpose=self.name, extra="hf")
        check_pair(model, source, target)
        self._pair = source, target
        self._checkpoint = Checkpoint.find(model, self.name, TranslatorError)
        self._config = _read_config(self.name, self._checkpoint.folder)
        self.version = fingerprint(
            _REVISION, self._checkpoint.version, version("ctranslate2"), _BEAM_SIZE
        )

    @classmethod
    def list_offers(cls, source: str, target: str) -> Iterator[Offer]:
        for model, licence, is_published in list_models(source, target):
            if not installed(*_LIBRARIES):
                needs = NEEDS_HF_EXTRA
            else:
                needs = "" if find_downloaded(model) else "a download, made on first use"
            if is_published or not needs:
                yield Offer(f"hf:{model}", licence, needs or None)

    def make_batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """Put texts of like length together, so that the groups of equal length are large."""
        return super().make_batches(sorted(sentences, key=lambda s: (len(s.text), s.text)))

    def translate(self, batch: Sequence[Marked]) -> Answers:
        failure = f"{self.name}: cannot run {self._checkpoint.folder}"
        with explained(TranslatorError, failure, "download it again"):
            # These models learned from single sentences, and skip or invent parts of longer texts.
            return translate_in_parts(
                batch, self._pair[0], _PART_BYTES, self._translate_sentences, by_sentence=True
            )

    def _translate_sentences(self, texts: list[str]) -> list[str | None]:
        """Translate single sentences.

        A word with a letter that the model lacks would lose it, so it goes as a stand-in.
        """
        tokenizer = self._loaded.tokenizer
        sentences = [as_sentence(text, self._pair[0]) for text in texts]
        words = {text[start:end] for text in sentences for start, end, _ in tokenize(text)}
        unknown = {word for word in words if tokenizer.unk_token_id in tokenizer.encode(word)}
        marks = {word for word in unknown if category(word[0]).startswith("P")}
        simpler = {ord(mark[0]): anyascii(mark[0]) for mark in marks}
        unknown -= marks
        stand_ins = [_hide_words(text.translate(simpler), unknown) for text in sentences]
        asked = [it.sentence.text for it in stand_ins]
        asked = [text for text in asked if has_letters(STAND_IN.sub("", text))]
        found = dict(zip(asked, self._generate(asked), strict=True))
        answers = (found.get(it.sentence.text, it.sentence.text) for it in stand_ins)
        restored = (
            None if text is None else it.restore(Marked(text, ()))
            for it, text in zip(stand_ins, answers, strict=True)
        )
        return [answer.text if answer else None for answer in restored]

    def _generate(self, texts: list[str]) -> list[str | None]:
        _, tokenizer, prompt = self._loaded
        inputs = [
            [*prompt.source_tokens, *tokenizer.tokenize(prompt.prefix + text), tokenizer.eos_token]
            for text in texts
        ]
        # Padding changes about one answer in a hundred, so only equal lengths share a batch.
        groups = groupby(sorted(inputs, key=len), len)
        pending = {length: iter(self._start(list(group))) for length, group in groups}
        return [self._decode(next(pending[len(tokens)]), tokens) for tokens in inputs]

    def _start(self, inputs: list[list[str]]) -> list[Any]:
        return self._loaded.network.translate_batch(
            inputs,
            target_prefix=[list(self._loaded.prompt.target_tokens)] * len(inputs),
            beam_size=_BEAM_SIZE,
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            max_decoding_length=_limit_output(inputs[0]),
            disable_unk=True,
            asynchronous=True,
        )

    def _decode(self, pending: Any, tokens: list[str]) -> str | None:
        """The text of a translation; None if it never came to its end, as a loop does not."""
        output = pending.result().hypotheses[0]
        if len(output) >= _limit_output(tokens):
            return None
        _, tokenizer, prompt = self._loaded
        ids = tokenizer.convert_tokens_to_ids(output[len(prompt.target_tokens) :])
        # Models that learned from subtitles open a line with a dash.
        return tokenizer.decode(ids, skip_special_tokens=True).removeprefix("- ")

    @cached_property
    def _loaded(self) -> _Loaded:
        with _one_load_at_a_time:
            from transformers import AutoTokenizer

            quiet_transformers()
            checkpoint = self._checkpoint
            tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)
            prompt = make_prompt(self.name, self._config, tokenizer, *self._pair)
            return _Loaded(_open_network(checkpoint, tokenizer.eos_token), tokenizer, prompt)


def _hide_words(text: str, unknown: set[str]) -> StandIns:
    """Put stand-ins for the `unknown` words. The shield's own are numbered again with them."""
    words = [(start, end, text[start:end]) for start, end, _ in tokenize(text)]
    return StandIns.of(
        Marked(text, ()),
        [
            Literal(start, end, word, "exact")
            for start, end, word in words
            if word in unknown or STAND_IN.fullmatch(word)
        ],
    )


def _limit_output(tokens: Sequence[str]) -> int:
    return min(3 * len(tokens) + 10, 500)


def _open_network(checkpoint: Checkpoint, any_token: str) -> Any:
    """The model in CTranslate2, on a GPU if one works."""
    import ctranslate2

    recipe = "ctranslate2", version("ctranslate2")
    path = str(checkpoint.convert_once(recipe, partial(_convert, checkpoint.folder)))
    if ctranslate2.get_cuda_device_count():
        try:
            network = ctranslate2.Translator(path, "cuda")
            # CTranslate2 sees a GPU by its driver alone, and looks for cuBLAS at the first input.
            network.translate_batch([[any_token]], max_decoding_length=2)
            return network
        except (RuntimeError, ValueError) as error:
            _log.info("%s: using the CPU, since the GPU failed (%s)", checkpoint.name, error)
    return ctranslate2.Translator(path, "cpu", inter_threads=CORES, intra_threads=1)


def _convert(folder: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
            # M2M100's tokenizer can leave its language tokens out of its vocabulary.
            tokenizer = super().load_tokenizer(*arguments, **options)
            tokenizer.add_tokens(list(getattr(tokenizer, "lang_token_to_id", ())))
            return tokenizer

    converter = Converter(str(folder), trust_remote_code=False)
    converter.convert(str(target), quantization="int8", force=True)


class KnownModel(NamedTuple):
    """A model on the hub. If it is not known to be published, only a local copy is offered."""

    name: str
    licence: str
    is_published: bool = True


def list_models(source: str, target: str) -> Iterator[KnownModel]:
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
    if _has_pair(_M2M100, source, target):
        yield KnownModel("facebook/m2m100_418M", "MIT")
    if _has_pair(_NLLB, source, target):
        yield KnownModel("facebook/nllb-200-distilled-600M", "CC BY-NC 4.0, non-commercial")


def check_pair(model: str, source: str, target: str) -> None:
    """Refuse a language that a well-known model lacks, before it is downloaded."""
    for family, codes in (("facebook/m2m100", _M2M100), ("facebook/nllb-200", _NLLB)):
        if model.startswith(family):
            require_code(source, codes.split(), f"hf:{model}", any_script=True)
            require_code(target, codes.split(), f"hf:{model}")


def _has_pair(codes: str, source: str, target: str) -> bool:
    known = codes.split()
    return bool(find_code(source, known, any_script=True) and find_code(target, known))


def _read_config(name: str, folder: Path) -> dict[str, Any]:
    """The model's `config.json`, if it is of a family that translates."""
    try:
        config = msgspec.json.decode((folder / "config.json").read_bytes(), type=dict)
    except (OSError, msgspec.DecodeError):
        config = {}
    if config.get("model_type") not in ("t5", "marian", "m2m_100"):
        raise TranslatorError(
            f"{name}: no config.json of a Marian (Opus-MT), M2M100, NLLB or T5 model; "
            "`slu-port translators` names some"
        )
    return config


def make_prompt(
    name: str, config: dict[str, Any], tokenizer: Any, source: str, target: str
) -> Prompt:
    """What tells a model its languages, or an error if it does not have that pair."""

    def wrong_pair(pairs: str) -> TranslatorError:
        return TranslatorError(
            f"{name}: it translates {pairs.replace('_', ' ') or 'no pair'}, not "
            f"{source} to {target}; `slu-port translators` lists what can"
        )

    if config["model_type"] == "t5":
        tasks = config.get("task_specific_params") or {}
        task = f"translation_{base_language(source)}_to_{base_language(target)}"
        if task not in tasks:
            raise wrong_pair(", ".join(re.findall(r"translation_(\w+)", " ".join(tasks))))
        return Prompt(prefix=tasks[task]["prefix"])

    if config["model_type"] == "marian":
        tokens = _find_language_tokens(tokenizer, _MARIAN_TARGET)
        reads, writes = tokenizer.source_lang, tokenizer.target_lang
        if not _may_be(reads, source) or not (tokens or _may_be(writes, target)):
            raise wrong_pair(f"{reads} to {writes}")
        return Prompt(source_tokens=(tokens[require_code(target, tokens, name)],) if tokens else ())

    # NLLB is an M2M100 network with other language tokens.
    tokens = _find_language_tokens(tokenizer, _NLLB_LANGUAGE) or {
        code: f"__{code}__" for code in getattr(tokenizer, "lang_code_to_id", ())
    }
    codes = [f"{code}=nso" if code == "ns" else code for code in tokens]
    return Prompt(
        source_tokens=(tokens[require_code(source, codes, name, any_script=True)],),
        target_tokens=(tokens[require_code(target, codes, name)],),
    )


def _may_be(own: str | None, tag: str) -> bool:
    """Whether a Marian model's own code may cover a language.

    It names one language, several joined by `+`, or a family such as `roa` or `ROMANCE`.
    """
    from babel import Locale

    languages = Locale("en").languages.keys() - {"mul", "und"}
    return any(
        not tag_is_valid(code)
        or base_language(code) not in languages
        or is_same_language(code, tag)
        for code in (own or "mul").split("+")
    )


def _find_language_tokens(tokenizer: Any, pattern: re.Pattern[str]) -> dict[str, str]:
    matches = filter(None, map(pattern.fullmatch, sorted(tokenizer.get_vocab())))
    return {match[1]: match[0] for match in matches}
