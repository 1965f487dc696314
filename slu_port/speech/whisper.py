"""Whisper as a recognizer whose search the language model guides."""

import math
from contextlib import suppress
from functools import cached_property

import msgspec
import numpy as np
import regex

from slu_port.core.cache import fingerprint
from slu_port.core.errors import ModelError, SettingsError, explained
from slu_port.core.extras import require
from slu_port.core.languages import base_language
from slu_port.core.pretrained import Checkpoint
from slu_port.core.tokenizer_file import open_tokenizer
from slu_port.lang.tokens import spoken_words
from slu_port.speech.audio import MAX_SECONDS
from slu_port.speech.beam import Search, Tokens, UnfinishedError
from slu_port.speech.codec import SAMPLE_RATE, Samples
from slu_port.speech.guide import Guide
from slu_port.speech.protocol import Hypothesis
from slu_port.speech.whisper_network import ROOT, Network, Tree

DEFAULT_MODEL = "openai/whisper-small"

_PADDING_SECONDS = 3
_ENGLISH_ONLY_TOKENS = 51_864
_SLIGHT_DOUBT = 0.25
# Whisper's own sign of silence is weak on loud noise, so its doubt about the words decides.
_LEAST_CHANCE_OF_SILENCE, _DOUBT_OF_NOISE = 0.05, 2.0
_BYTES_A_WORD = 6  # long words, and those of other scripts, take Whisper several tokens
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}
# Annotations such as [music], and marks that only spread one sentence over several paths.
_UNSPOKEN = regex.compile(r'[!"#()*;<=>\[\]\\^_`{|}~¡…♪♫「」\n]|\.\.|--|^ (?!¿)\p{P}+$')
_NUMERIC = regex.compile(r"[\d\p{Sc}%]")
_REPEAT = regex.compile(r"^(\S+ )\1|(?<!\S)((?:\S+ ){2,})\2")


class _Config(msgspec.Struct):
    num_mel_bins: int
    vocab_size: int


class Whisper:
    """A Whisper checkpoint, by hub name or folder. It writes numbers as the guide's texts do."""

    def __init__(self, model: str, language: str, guide: Guide) -> None:
        self.name = f"whisper:{model}"
        require("onnx", "safetensors", "huggingface_hub", purpose="Whisper", extra="speech")
        self._checkpoint = Checkpoint.find(model, self.name, ModelError)
        self.version, self._guide = fingerprint(self._checkpoint.version, language), guide
        folder = self._checkpoint.folder
        with explained(ModelError, f"{self.name}: not a whole Whisper model", "download it again"):
            self._config = msgspec.json.decode((folder / "config.json").read_bytes(), type=_Config)
            self._tokenizer = open_tokenizer((folder / "tokenizer.json").read_bytes())
        self._prompt = list(
            map(self._tokenizer.token_to_id, self._opening(base_language(language)))
        )

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """Whisper learned from 30-second windows. A shorter one is faster, and mostly enough."""
        window = min(math.ceil(len(samples) / SAMPLE_RATE) + _PADDING_SECONDS, MAX_SECONDS)
        nbest, silence = list[Hypothesis](), 0.0
        if window < MAX_SECONDS:
            with suppress(UnfinishedError):
                nbest, silence = self._hear(samples, window)
        if not (nbest and _is_sure(nbest[0])):
            nbest, silence = self._hear(samples, MAX_SECONDS)
        if not nbest or (silence > _LEAST_CHANCE_OF_SILENCE and _doubt(nbest[0]) > _DOUBT_OF_NOISE):
            return []
        return [nbest[0], *(each for each in nbest[1:] if not _loops(each.text))]

    def _hear(self, samples: Samples, window_seconds: int) -> tuple[list[Hypothesis], float]:
        """Whisper's own choice first, and the chance that it gives to there being no speech."""
        tree = Tree(self._network, self._network.encode(samples, window_seconds))
        logits = tree.grow(self._prompt, range(ROOT, len(self._prompt) - 1))
        odds = np.exp(logits[0] - logits[0].max())
        silence = odds[self._prompt[-1] - 1] / odds.sum()  # its token has had two names
        room = len(self._network.positions) - len(self._prompt)
        nbest = self._search.run(tree, logits[-1:], room, len(samples) / SAMPLE_RATE)
        return sorted(nbest, key=lambda each: -each.score), float(silence)

    @cached_property
    def _network(self) -> Network:
        return Network(self._checkpoint, self._config.num_mel_bins)

    @cached_property
    def _search(self) -> Search:
        end = self._tokenizer.token_to_id("<|endoftext|>")

        def bars(piece: str) -> object:
            return _UNSPOKEN.search(piece) or (
                not self._guide.writes_digits and _NUMERIC.search(piece)
            )

        return Search(Tokens.of(self._tokenizer.decode, end + 1, bars), self._guide)

    def _opening(self, language: str) -> list[str]:
        multilingual = self._config.vocab_size > _ENGLISH_ONLY_TOKENS
        name = f"<|{_WHISPER_CODES.get(language, language)}|>"
        if self._tokenizer.token_to_id(name) is None or not (multilingual or language == "en"):
            raise SettingsError(
                f"{self.name} does not know the language {language}; "
                "choose another model, or give your own recognizer's n-best lists"
            )
        task = [name, "<|transcribe|>"] if multilingual else []
        return ["<|startoftranscript|>", *task, "<|notimestamps|>"]


def _is_sure(hypothesis: Hypothesis) -> bool:
    return _doubt(hypothesis) <= _SLIGHT_DOUBT and not _loops(hypothesis.text)


def _doubt(hypothesis: Hypothesis) -> float:
    """In nats a word."""
    text = hypothesis.text
    return -hypothesis.score / max(len(spoken_words(text)), len(text.encode()) / _BYTES_A_WORD)


def _loops(text: str) -> bool:
    """Whether the first word, or any longer phrase, comes twice in a row."""
    return bool(_REPEAT.search(" ".join(spoken_words(text)) + " "))
