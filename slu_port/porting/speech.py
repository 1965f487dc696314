"""Understanding recordings with a saved model, and adding figures on speech to a port."""

from collections.abc import Iterator

from slu_port.core.files import StrPath
from slu_port.porting.loading import load_model
from slu_port.speech.listener import Understood, model_folder, open_listener
from slu_port.speech.manifest import list_recordings


def parse_speech(
    model: StrPath,
    *audio: StrPath,
    recognizer: str = "whisper",
    lm: StrPath | None = None,
    translator: object = None,
) -> Iterator[Understood]:
    """A result for each recording that the files, folders and manifests in `audio` name."""
    recordings = list(list_recordings(audio))
    parser = load_model(model_folder(model), translator=translator)
    return open_listener(parser, model, recognizer=recognizer, lm=lm).listen(recordings)
