"""How often a spoken word gets the value of another that it resembles.

python -m tests.benchmarks.near_words

A model learns the first word of each pair, and three synthetic voices say the second. The pairs
and the sentences are model-written.
"""

import tempfile
from pathlib import Path

from msgspec.structs import replace

import slu_port
from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import spoken_words
from slu_port.speech.listener import open_listener
from slu_port.speech.voices import open_voice, synthesise

VOICES = "piper:en_US-ljspeech-medium", "piper:en_US-john-medium", "espeak:en-us"
LABELS = {
    "place": (
        "book a flight to {}|i want to travel to {} tomorrow|what is the weather in {}|"
        "find a hotel in {} please",
        "Ireland/Iceland Australia/Austria Slovakia/Slovenia Nigeria/Niger Zambia/Gambia Iraq/Iran "
        "Boston/Bolton Mauritius/Mauritania Portland/Poland India/Indiana Columbia/Columbus "
        "Guinea/Guyana",
    ),
    "illness": (
        "i have {}|my father suffers from {}|what can i take for {}|is {} dangerous",
        "hypertension/hypotension hypothermia/hyperthermia hyperglycemia/hypoglycemia "
        "hyperthyroidism/hypothyroidism arthritis/arteritis infection/injection",
    ),
    "person": (
        "call {}|send a message to {}|please phone {} now|i need to speak to {}",
        "Andrew/Andrea Christian/Christina Daniel/Daniela Michael/Michelle Robert/Roberta "
        "Julia/Julian Maria/Mario Alexander/Alexandra Martin/Martina",
    ),
    "food": (
        "add {} to my list|i would like some {}|buy more {} today|do we have any {}",
        "butter/batter mustard/custard cherries/berries pasta/paste chips/chops beans/beets "
        "lemons/melons",
    ),
    "action": (
        "{} the alarm|please {} the alarm in the kitchen|can you {} the camera|{} my card",
        "activate/deactivate lock/unlock enable/disable connect/disconnect",
    ),
}
PAIRS = [
    (label, frames.split("|"), *pair.split("/"))
    for label, (frames, pairs) in LABELS.items()
    for pair in pairs.split()
]


def main():
    rows = [
        replace(parse_markup(frame.format(f"[{known}]({label}:{known})")), intent=label)
        for label, frames, known, _ in PAIRS
        for frame in frames
    ]
    heard_right, wrong = 0, []
    with tempfile.TemporaryDirectory() as folder:
        listener = open_listener(slu_port.train(rows, language="en", out=folder), Path(folder))
        for shift, name in enumerate(VOICES):
            voice = open_voice(name, "en")
            for number, (_, frames, _, other) in enumerate(PAIRS, shift):
                sound = synthesise(frames[number % len(frames)].format(other), voice)
                parse, heard = listener.understand(sound)
                if heard.nbest and other.lower() in spoken_words(heard.nbest[0].text):
                    heard_right += 1
                    wrong += [(other, span.value) for span in parse.spans if span.value]
    print(f"Whisper's own choice was right in {heard_right} of {len(PAIRS) * len(VOICES)}.")
    print(f"Of those, {len(wrong)} got another word's value: {wrong}")


if __name__ == "__main__":
    main()
