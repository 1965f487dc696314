"""Audio files for tests, made with PyAV."""

import av
import numpy as np

CODECS = {"wav": "pcm_s16le", "aiff": "pcm_s16be", "ogg": "libopus", "webm": "libopus"}


def write_audio(path, samples, rate, codec=None, variable=False, **options):
    """`samples` has a column for each channel. `options` are the container's."""
    columns = np.asarray(samples, np.float32).reshape(len(samples), -1 if len(samples) else 1)
    layout = {1: "mono", 2: "stereo"}.get(columns.shape[1], f"{columns.shape[1]} channels")
    with av.open(str(path), "w", container_options=options) as file:
        codec = codec or CODECS.get(path.suffix[1:]) or file.default_audio_codec
        track = file.add_stream(codec, 48_000 if codec == "libopus" else rate, layout=layout)
        track.codec_context.options = (
            {"flags": "+qscale", "global_quality": "236"} if variable else {}
        )
        file.start_encoding()
        if len(samples):
            frame = av.AudioFrame.from_ndarray(columns.reshape(1, -1), "flt", layout)
            frame.rate, frame.pts = rate, 0
            file.mux(track.encode(frame))
        file.mux(track.encode())
    return path
