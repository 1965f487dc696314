"""Whisper in CTranslate2, with a beam that is spent on words."""

from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import regex

from slu_port.core.cache_folder import fingerprint
from slu_port.core.errors import ModelError, SettingsError, SluPortError, TranslatorError
from slu_port.core.extras import require
from slu_port.core.languages import base_language
from slu_port.speech.audio import SAMPLE_RATE, Samples
from slu_port.speech.protocol import Hypothesis
from slu_port.translators.hf.checkpoint import checkpoint_version, converted, locate
from slu_port.translators.threads import CORES

DEFAULT_MODEL = "openai/whisper-base"

_BEAM_SIZE = 8
_WINDOW_SECONDS = 30
_TOKENS_PER_SECOND = 12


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
        try:
            self._folder = locate(model)
        except TranslatorError as error:
            raise ModelError(f"whisper:{str(error).removeprefix('hf:')}") from None
        self._language, self._digits = base_language(language), digits
        self._checkpoint = fingerprint(checkpoint_version(self._folder), version("ctranslate2"))
        self.version = fingerprint(self._checkpoint, self._language, digits, _BEAM_SIZE)

    def hear(self, samples: Samples) -> list[Hypothesis]:
        import ctranslate2

        network, features, tokenizer, prompt, suppressed = self._loaded
        spectrum = features(
            samples,
            sampling_rate=SAMPLE_RATE,
            return_tensors="np",
            max_length=_WINDOW_SECONDS * SAMPLE_RATE,
        ).input_features
        longest = 10 + _TOKENS_PER_SECOND * len(samples) // SAMPLE_RATE
        (result,) = network.generate(
            ctranslate2.StorageView.from_array(spectrum.copy()),
            [prompt],
            beam_size=_BEAM_SIZE,
            num_hypotheses=_BEAM_SIZE,
            length_penalty=0,
            max_length=2 * longest,
            return_scores=True,
            suppress_tokens=suppressed,
        )
        return [
            Hypothesis(tokenizer.decode(ids).strip(), score)
            for ids, score in zip(result.sequences_ids, result.scores, strict=True)
        ]

    @cached_property
    def _loaded(self) -> _Loaded:
        import ctranslate2
        from tokenizers import Tokenizer
        from transformers import WhisperFeatureExtractor

        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        features = WhisperFeatureExtractor.from_pretrained(self._folder)
        path = str(converted(self._folder, self._checkpoint))
        network = ctranslate2.models.Whisper(path, "auto", intra_threads=0)
        task = [f"<|{self._language}|>", "<|transcribe|>"] if network.is_multilingual else []
        prompt = ["<|startoftranscript|>", *task, "<|notimestamps|>"]
        numerals = [
            n for token, n in tokenizer.get_vocab(False).items() if regex.search("[0-9]", token)
        ]
        return _Loaded(
            network, features, tokenizer, prompt, [-1, *([] if self._digits else numerals)]
        )
