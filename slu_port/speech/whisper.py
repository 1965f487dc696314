"""Whisper in CTranslate2, with a beam that is spent on words."""

import math
import os
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import regex

from slu_port.core.cache import fingerprint
from slu_port.core.errors import ModelError, SettingsError, explained
from slu_port.core.extras import require
from slu_port.core.languages import base_language
from slu_port.core.tokens import spoken_words
from slu_port.speech.audio import MAX_SECONDS, SAMPLE_RATE, Samples
from slu_port.speech.protocol import Hypothesis
from slu_port.translators.hf.checkpoint import RUN_REMEDY, checkpoint_version, converted, locate
from slu_port.translators.threads import CORES

DEFAULT_MODEL = "openai/whisper-base"

_BEAM_SIZE = 5
_PATIENCE = 2
_PADDING_SECONDS = 8
_TOKENS_PER_SECOND = 15
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}
# Left alone, the beam fills with one sentence punctuated in several ways.
_PUNCTUATION = regex.compile(r'[!¡"…;]|\.\.')
_NUMERIC = regex.compile(r"[0-9,]")
_REPEAT = regex.compile(r"^(\S+ )\1|(?<!\S)((?:\S+ ){2,})\2")


class _Loaded(NamedTuple):
    network: Any
    features: Any
    tokenizer: Any
    prompt: list[str]
    suppressed: list[int]


class Whisper:
    """A Whisper checkpoint, by hub name or folder. Without `digits`, it spells numbers out."""

    def __init__(self, model: str, language: str, *, digits: bool = True) -> None:
        self.name = f"whisper:{model}"
        require("ctranslate2", "torch", "transformers", purpose="Whisper", extra="speech")
        self._folder = locate(model, self.name, ModelError)
        self._language, self._digits = base_language(language), digits
        self._checkpoint = fingerprint(checkpoint_version(self._folder), version("ctranslate2"))
        search = (_BEAM_SIZE, _PATIENCE, _PADDING_SECONDS, _PUNCTUATION.pattern)
        self.version = fingerprint(self._checkpoint, self._language, digits, search)

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """Whisper learned from 30-second windows. A shorter one is faster, but may loop."""
        window = math.ceil(len(samples) / SAMPLE_RATE) + _PADDING_SECONDS
        if window < MAX_SECONDS:
            nbest = self._search(samples, window)
            if not _loops(nbest[0].text):
                return [each for each in nbest if not _loops(each.text)]
        return self._search(samples, MAX_SECONDS)

    def _search(self, samples: Samples, window_seconds: int) -> list[Hypothesis]:
        from ctranslate2 import StorageView

        network, features, tokenizer, prompt, suppressed = self._loaded
        window = {"sampling_rate": SAMPLE_RATE, "max_length": window_seconds * SAMPLE_RATE}
        spectrum = np.ascontiguousarray(features(samples, **window).input_features)
        most_tokens = 10 + _TOKENS_PER_SECOND * len(samples) // SAMPLE_RATE
        (found,) = network.generate(
            StorageView.from_array(spectrum),
            [prompt],
            beam_size=_BEAM_SIZE,
            patience=_PATIENCE,
            num_hypotheses=_BEAM_SIZE * _PATIENCE,
            length_penalty=0,
            max_length=min(2 * most_tokens, 448),  # CTranslate2 generates half of this
            return_scores=True,
            suppress_tokens=suppressed,
        )
        texts = [text.strip() for text in tokenizer.decode_batch(found.sequences_ids)]
        return list(map(Hypothesis, texts, found.scores))

    @cached_property
    def _loaded(self) -> _Loaded:
        import ctranslate2
        from tokenizers import Tokenizer
        from transformers import WhisperFeatureExtractor

        with explained(ModelError, f"{self.name}: not a whole Whisper model", RUN_REMEDY):
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
            features = WhisperFeatureExtractor.from_pretrained(self._folder)
            path = str(converted(self._folder, self._checkpoint, self.name))
            threads = int(os.environ.get("OMP_NUM_THREADS", CORES))
            network = ctranslate2.models.Whisper(path, "auto", intra_threads=threads)
        prompt = self._prompt(tokenizer, network.is_multilingual)
        return _Loaded(network, features, tokenizer, prompt, self._suppressed(tokenizer))

    def _prompt(self, tokenizer: Any, multilingual: bool) -> list[str]:
        language = f"<|{_WHISPER_CODES.get(self._language, self._language)}|>"
        if tokenizer.token_to_id(language) is None or not (multilingual or language == "<|en|>"):
            raise SettingsError(
                f"{self.name} does not know the language {self._language}; "
                "choose another model, or give your own recognizer's n-best lists"
            )
        task = [language, "<|transcribe|>"] if multilingual else []
        return ["<|startoftranscript|>", *task, "<|notimestamps|>"]

    def _suppressed(self, tokenizer: Any) -> list[int]:
        pieces = tokenizer.decode_batch([[n] for n in range(tokenizer.get_vocab_size(False))])
        unwanted = [_PUNCTUATION] if self._digits else [_PUNCTUATION, _NUMERIC]
        ours = [n for n, piece in enumerate(pieces) if any(p.search(piece) for p in unwanted)]
        return [-1, *ours]  # -1 stands for the model's own list


def _loops(text: str) -> bool:
    """Whether the first word, or any longer phrase, comes twice in a row."""
    return bool(_REPEAT.search(" ".join(spoken_words(text)) + " "))
