"""Running Whisper: the encoder once for a recording, then the decoder a step at a time."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slu_port.core.pretrained import Checkpoint
from slu_port.speech.audio import SAMPLE_RATE, Samples

Float32s = NDArray[np.float32]

ROOT = -1
"""The parent of a first token."""

_GRAPHS_VERSION = 2
_WINDOW, _HOP = 400, 160


class WhisperNetwork:
    """A checkpoint's encoder and decoder, converted to ONNX on first use."""

    def __init__(self, checkpoint: Checkpoint, bands: int) -> None:
        def convert(target: Path) -> None:
            from slu_port.speech import whisper_graphs

            whisper_graphs.convert(checkpoint.folder, target)

        folder = checkpoint.converted(("whisper", _GRAPHS_VERSION), convert)
        self.encoder, self.decoder = (
            _open_session(folder / f"{n}.onnx") for n in ("encoder", "decoder")
        )
        self.tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self.positions = np.load(folder / "positions.npy").astype(np.float32)
        self._bands = bands

    def encode(self, samples: Samples, seconds: int) -> dict[str, Float32s]:
        """Compute what the decoder needs of a recording, padded with silence to this length."""
        spectrum = _compute_spectrum(
            np.pad(samples, (0, seconds * SAMPLE_RATE - len(samples))), self._bands
        )
        names = [each.name for each in self.encoder.get_outputs()]
        return dict(zip(names, self.encoder.run(names, {"spectrum": spectrum[None]}), strict=True))


class Tree:
    """The tokens that were tried for one recording. Each is a node, numbered as it is added."""

    def __init__(self, network: WhisperNetwork, sound: dict[str, Float32s]) -> None:
        self._network, self._sound = network, sound
        self._past = {name.replace("sound", "past"): each[:, :, :0] for name, each in sound.items()}
        self._lines: dict[int, list[int]] = {ROOT: []}

    def __len__(self) -> int:
        return len(self._lines) - 1

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> Float32s:
        """Add tokens, and give the logits that follow each."""
        network, first = self._network, len(self)
        mask = np.full((len(tokens), first + len(tokens)), -1e9, np.float32)
        depths = []
        for row, parent in enumerate(parents):
            line = self._lines[first + row] = [*self._lines[parent], first + row]
            mask[row, line] = 0
            depths.append(len(line) - 1)
        vectors = network.tokens[list(tokens)] + network.positions[depths]
        inputs = {"vectors": vectors[None], "mask": mask[None, None]}
        logits, *kept = network.decoder.run(None, inputs | self._sound | self._past)
        self._past = dict(zip(self._past, kept, strict=True))
        return logits[0]


def _open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _compute_spectrum(samples: Samples, bands: int) -> Float32s:
    """Compute the log-mel spectrum that Whisper was trained on, as bands by frames."""
    padded = np.pad(samples, _WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(_mel_filters(bands) @ power.T, 1e-10))
    return ((np.maximum(levels, levels.max() - 8) + 4) / 4).astype(np.float32)


@cache
def _mel_filters(bands: int) -> NDArray[np.float64]:
    """Slaney's triangles, whose scale is linear up to 1 kHz, at mel 15, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2_000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1_000 / 15, 1_000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])
