"""A neural model as an engine. It is loaded only when the cache lacks something."""

import threading
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from typing import Any, NamedTuple

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError, explained
from slu_port.core.extras import quiet_transformers, require
from slu_port.core.pretrained import Checkpoint
from slu_port.translators.engine import Answers, Engine
from slu_port.translators.hf.families import Prompt, Request, prompt_for, read_config
from slu_port.translators.lengths import translate_in_parts
from slu_port.translators.marks import plain
from slu_port.translators.protocol import Marked
from slu_port.translators.threads import CORES
from slu_port.translators.transcripts import as_sentence

LIBRARIES = ("ctranslate2", "sentencepiece", "torch", "transformers")
_BEAM_SIZE = 1  # on short utterances a beam is slower and no better
_BATCH_TOKENS = 1_024
_PART_BYTES = 400  # these models learned from single sentences, and skip parts of longer texts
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
        self._pair = source, target
        self._checkpoint = Checkpoint.find(model, self.name, TranslatorError)
        self._folder = self._checkpoint.folder
        self._config = read_config(self.name, self._folder)
        self.version = fingerprint(self._checkpoint.version, version("ctranslate2"), _BEAM_SIZE)

    def batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """Texts of like length together, so that the groups of equal length are large."""
        return super().batches(sorted(sentences, key=lambda s: (len(s.text), s.text)))

    def translate(self, batch: Sequence[Marked]) -> Answers:
        texts = [as_sentence(sentence.text) for sentence in batch]
        with explained(
            TranslatorError, f"{self.name}: cannot run {self._folder}", "download it again"
        ):
            return list(map(plain, translate_in_parts(texts, _PART_BYTES, self._generate)))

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
            asynchronous=True,
        )

    def _text(self, pending: Any, tokens: list[str]) -> str | None:
        """None for output that never came to its end, as a loop does not."""
        output = pending.result().hypotheses[0]
        if len(output) >= _longest_output(tokens):
            return None
        _, tokenizer, prompt = self._loaded
        ids = tokenizer.convert_tokens_to_ids(output[len(prompt.target_tokens) :])
        return tokenizer.decode(ids, skip_special_tokens=True)

    @cached_property
    def _loaded(self) -> _Loaded:
        with _one_load_at_a_time:
            return self._load()

    def _load(self) -> _Loaded:
        import ctranslate2
        from transformers import AutoTokenizer

        quiet_transformers()
        tokenizer = AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
        prompt = prompt_for(Request(self.name, self._config, tokenizer, *self._pair))
        network = self._checkpoint.in_ctranslate2(
            # Each core takes a batch of its own; a GPU takes one at a time.
            lambda path, device: ctranslate2.Translator(
                path, device, inter_threads=CORES if device == "cpu" else 1, intra_threads=1
            ),
            lambda network: network.translate_batch([[tokenizer.eos_token]], max_decoding_length=2),
        )
        return _Loaded(network, tokenizer, prompt)


def _longest_output(tokens: Sequence[str]) -> int:
    return min(3 * len(tokens) + 10, 500)
