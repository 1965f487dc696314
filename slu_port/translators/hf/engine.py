"""A neural model as an engine. It is loaded only when the cache lacks something."""

import threading
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import category

from anyascii import anyascii

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError, explained
from slu_port.core.extras import quiet_transformers, require
from slu_port.core.pretrained import Checkpoint
from slu_port.lang.tokens import tokenize
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Answers, Engine
from slu_port.translators.hf.catalogue import check_pair
from slu_port.translators.hf.families import Prompt, Request, prompt_for, read_config
from slu_port.translators.hf.network import open_network
from slu_port.translators.lengths import translate_in_parts
from slu_port.translators.marks import plain
from slu_port.translators.protocol import Marked
from slu_port.translators.shield.literals import Literal
from slu_port.translators.shield.stand_ins import STAND_IN, StandIns
from slu_port.translators.transcripts import as_sentence

LIBRARIES = ("ctranslate2", "sentencepiece", "torch", "transformers")
_BEAM_SIZE = 1  # on short utterances a beam is slower and no better
_BATCH_TOKENS = 1_024
_PART_BYTES = 400
_REVISION = 3  # raise it when a change to what we send changes the translations
_REMEDY = "download it again"
_one_load_at_a_time = threading.Lock()  # the lazy imports of transformers are not thread-safe


class _Loaded(NamedTuple):
    network: Any
    tokenizer: Any
    prompt: Prompt


class NeuralModel(Engine):
    """Marian (Opus-MT), M2M100, NLLB or T5, by hub name or folder."""

    adds_style = True

    def __init__(self, model: str, source: str, target: str) -> None:
        self.name = f"hf:{model}"
        require(*LIBRARIES, purpose=self.name, extra="hf")
        check_pair(model, source, target)
        self._pair = source, target
        self._checkpoint = Checkpoint.find(model, self.name, TranslatorError)
        self._folder = self._checkpoint.folder
        self._config = read_config(self.name, self._folder)
        self.version = fingerprint(
            _REVISION, self._checkpoint.version, version("ctranslate2"), _BEAM_SIZE
        )

    def batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """Texts of like length together, so that the groups of equal length are large."""
        return super().batches(sorted(sentences, key=lambda s: (len(s.text), s.text)))

    def translate(self, batch: Sequence[Marked]) -> Answers:
        texts = [sentence.text for sentence in batch]
        with explained(TranslatorError, f"{self.name}: cannot run {self._folder}", _REMEDY):
            # These models learned from single sentences, and skip or invent parts of longer texts.
            answers = translate_in_parts(texts, _PART_BYTES, self._sentences, by_sentence=True)
        return list(map(plain, answers))

    def _sentences(self, texts: list[str]) -> list[str | None]:
        """A word with a letter that the model lacks would lose it, so it goes as a stand-in."""
        tokenizer = self._loaded.tokenizer
        sentences = [as_sentence(text) for text in texts]
        words = {text[start:end] for text in sentences for start, end, _ in tokenize(text)}
        unknown = {word for word in words if tokenizer.unk_token_id in tokenizer.encode(word)}
        marks = {word for word in unknown if category(word[0]).startswith("P")}
        simpler = {ord(mark[0]): anyascii(mark[0]) for mark in marks}
        unknown -= marks
        stand_ins = [_stand_ins(text.translate(simpler), unknown) for text in sentences]
        asked = [it.sentence.text for it in stand_ins]
        asked = [text for text in asked if has_letters(STAND_IN.sub("", text))]
        found = dict(zip(asked, self._generate(asked), strict=True))
        answers = (found.get(it.sentence.text, it.sentence.text) for it in stand_ins)
        restored = (
            None if text is None else it.restored(Marked(text, ()))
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
        return [self._text(next(pending[len(tokens)]), tokens) for tokens in inputs]

    def _start(self, inputs: list[list[str]]) -> list[Any]:
        return self._loaded.network.translate_batch(
            inputs,
            target_prefix=[list(self._loaded.prompt.target_tokens)] * len(inputs),
            beam_size=_BEAM_SIZE,
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            max_decoding_length=_longest_output(inputs[0]),
            disable_unk=True,
            asynchronous=True,
        )

    def _text(self, pending: Any, tokens: list[str]) -> str | None:
        """None for output that never came to its end, as a loop does not."""
        output = pending.result().hypotheses[0]
        if len(output) >= _longest_output(tokens):
            return None
        _, tokenizer, prompt = self._loaded
        ids = tokenizer.convert_tokens_to_ids(output[len(prompt.target_tokens) :])
        # Models that learned from subtitles open a line with a dash.
        return tokenizer.decode(ids, skip_special_tokens=True).removeprefix("- ")

    @cached_property
    def _loaded(self) -> _Loaded:
        with _one_load_at_a_time:
            return self._load()

    def _load(self) -> _Loaded:
        from transformers import AutoTokenizer

        quiet_transformers()
        tokenizer = AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
        prompt = prompt_for(Request(self.name, self._config, tokenizer, *self._pair))
        network = open_network(self._checkpoint, tokenizer.eos_token)
        return _Loaded(network, tokenizer, prompt)


def _stand_ins(text: str, unknown: set[str]) -> StandIns:
    """The shield's own stand-ins are among them, so that all are numbered as one."""
    words = [(start, end, text[start:end]) for start, end, _ in tokenize(text)]
    return StandIns.of(
        Marked(text, ()),
        [
            Literal(start, end, word, "exact")
            for start, end, word in words
            if word in unknown or STAND_IN.fullmatch(word)
        ],
    )


def _longest_output(tokens: Sequence[str]) -> int:
    return min(3 * len(tokens) + 10, 500)
