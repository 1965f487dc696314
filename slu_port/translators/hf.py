"""`hf:MODEL`: neural translation on this machine, by CTranslate2.

The file has the engine, and then how each family of models is told its languages.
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
from slu_port.core.languages import base_language, language_tag
from slu_port.core.pretrained import Checkpoint, quiet_transformers
from slu_port.core.threads import CORES
from slu_port.lang.punctuation import as_sentence, is_abbreviation
from slu_port.lang.tokens import tokenize
from slu_port.translators.checks import has_letters
from slu_port.translators.codes import is_same_language, require_code
from slu_port.translators.engine import Answers, Engine, Grade, Offer, translate_in_parts
from slu_port.translators.hf_models import check_pair, list_default_models, list_models
from slu_port.translators.marks import Marked
from slu_port.translators.shield.literals import Literal
from slu_port.translators.shield.translator import STAND_IN, StandIns

_log = logging.getLogger(__name__)

NEEDS_HF_EXTRA = "the hf extra"
LIBRARIES = ("ctranslate2", "sentencepiece", "torch", "transformers")
_BEAM_SIZE = 1  # on short utterances a beam is slower and no better
_BATCH_TOKENS = 1_024
_PART_BYTES = 400
_REVISION = 5  # raise it when a change to what we send changes the translations
_one_load_at_a_time = threading.Lock()  # the lazy imports of transformers are not thread-safe

_MARIAN_TARGET = re.compile(r">>(\w+)<<")
_NLLB_LANGUAGE = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")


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
    grade = Grade.NEURAL
    is_slow = True

    def __init__(self, model: str, source: str, target: str) -> None:
        self.name = f"hf:{model}"
        require(*LIBRARIES, purpose=self.name, extra="hf")
        check_pair(model, source, target)
        self._pair = source, target
        self._checkpoint = Checkpoint.find(model, self.name, TranslatorError)
        self._config = _read_config(self.name, self._checkpoint.folder)
        self.version = fingerprint(
            _REVISION, self._checkpoint.version, version("ctranslate2"), _BEAM_SIZE
        )

    @classmethod
    def list_offers(cls, source: str, target: str) -> Iterator[Offer]:
        is_installed = installed(*LIBRARIES)
        defaults = list_default_models(source, target) if is_installed else []
        default = next((model for model in defaults if not model.find_refusal()), None)
        for model in dict.fromkeys([*defaults, *list_models(source, target)]):
            needs = None
            if not is_installed:
                needs = NEEDS_HF_EXTRA
            elif not model.is_downloaded:
                was_refused = model.find_refusal()
                needs = "a download, " + ("refused lately" if was_refused else "made on first use")
            yield Offer(model.spec, model.licence, needs, default=model == default)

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
        language = self._pair[0]
        # A model reads `No.` as "number", and goes on with one.
        short = {text for text in texts if is_abbreviation(text.rstrip("."), language)}
        sentences = [as_sentence(t.rstrip(".") + "!" if t in short else t, language) for t in texts]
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
        return [
            answer and (answer.text.strip("¡!！ \xa0") + "." if text in short else answer.text)
            for text, answer in zip(texts, restored, strict=True)
        ]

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
        if "pob" in tokens and language_tag(target) == "pt-BR":  # OPUS's own code
            return Prompt(source_tokens=(tokens["pob"],))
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
