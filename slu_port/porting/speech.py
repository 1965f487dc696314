"""Understanding recordings with a port's model, language model and tuned weights."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from slu_port.core.files import StrPath
from slu_port.porting.loading import load_model
from slu_port.porting.results import read_results
from slu_port.speech.listener import Listener, Understood
from slu_port.speech.manifest import list_recordings
from slu_port.speech.results import usual_weights


def parse_speech(
    model: StrPath,
    *audio: StrPath,
    recognizer: str = "whisper",
    lm: StrPath | None = None,
    translator: object = None,
) -> Iterator[Understood]:
    """A result for each recording that the files, folders and manifests in `audio` name.

    `model` is a port's folder, which brings its language model and tuned weights, or a model's.
    """
    recordings = list(list_recordings(audio))
    folder, arpa, tuned = Path(model), Path(lm) if lm else None, {}
    if port := port_folder(folder):
        folder, arpa = port / "model", arpa or port / "lm.arpa"
        measured = read_results(port / "results.json").speech
        tuned = {each.recognizer: each.weights for each in measured if each.dev_utterances}
    listener = Listener(load_model(folder, translator=translator), recognizer, arpa)
    for name, run in groupby(recordings, listener.name_for):
        yield from listener.listen(run, tuned.get(name, usual_weights(name)))


def port_folder(path: Path) -> Path | None:
    """The port that a path names, as the folder itself or as its `model`."""
    folder = path.parent if path.name == "model" else path
    return folder if (folder / "results.json").is_file() else None
