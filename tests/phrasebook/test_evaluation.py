from types import SimpleNamespace

import msgspec

from slu_port.phrasebook.evaluation import (
    FINE,
    MEMORY,
    THESAURUS,
    evaluate_phrasebook,
    speak_and_recognise,
    tune,
)
from slu_port.speech.hypotheses import Hypothesis, Transcript
from tests.phrasebook.stand_in import parse

TEST = [
    ("I want a beer.", "Quiero una cerveza."),
    ("Call Bartholomew.", "Llame a Bartholomew."),
    ("I want a petrol.", "Lléneme el depósito."),
    ("I do not want a coffee.", "Nada para mí, muchas gracias."),
]


def test_systems_are_compared_at_their_own_coverage_and_at_that_of_fine_clustering(book):
    everything, unseen = evaluate_phrasebook(book, TEST, parse)
    fine, thesaurus, memory = (everything.systems[name] for name in (FINE, THESAURUS, MEMORY))
    assert (fine.own.rejection, fine.own.bad, fine.own.bands) == (50, 0, [0, 0, 0, 0, 50])
    assert (thesaurus.own.rejection, thesaurus.own.bad) == (25, 1)
    assert [(s.held.translated, s.held.bad) for s in (thesaurus, memory)] == [(2, 0), (2, 1)]
    assert [point.coverage for point in memory.curve] == [25, 50, 75, 100]
    assert (unseen.inputs, unseen.count) == ("unseen", 3)


def test_transcripts_are_translated_and_the_wrong_ones_are_also_scored_apart(book):
    heard = [
        Hypothesis("i want a beer giraffe", 0, (1, 1, 1, 1, 0.2)),
        Hypothesis("call bartholomew", 0),
    ]
    *_, wrong = evaluate_phrasebook(book, TEST[:2], parse, [Transcript(h, [h]) for h in heard])
    assert (wrong.inputs, wrong.count, wrong.spoken) == ("misrecognised", 1, True)
    assert wrong.systems[FINE].own.chrf == 100


def test_tuning_declines_what_dev_shows_to_be_bad_and_keeps_the_defaults_otherwise(book):
    assert tune(book, TEST[:2], parse).settings == book.settings
    bad = ("I want a cider.", "Tráigame remolacha hervida.")
    tuned = tune(book, [*TEST[:2], bad], parse)
    results = tuned.translate([TEST[1][0], bad[0]], parse)
    assert [result.translation for result in results] == [TEST[1][1], None]


def test_recordings_are_translated_unless_damaged_or_a_sure_word_would_be_dropped(book, tmp_path):
    from slu_port.speech.voices import open_voice, synthesise

    class Listener:
        name = version = "stand-in"

        def __init__(self, confidence=0.2):
            self.confidences = (1, 1, 1, 1, confidence)

        def hear(self, samples):
            return [Hypothesis("i want a cider giraffe", 0.0, self.confidences)]

    (transcript,) = speak_and_recognise(["hello"], "en", Listener(), "espeak:en")
    assert transcript.text == "i want a cider giraffe"
    (damaged := tmp_path / "\udce9-damaged.wav").write_bytes(b"RIFF")
    paths = [tmp_path / "hello.flac", damaged]
    paths[0].write_bytes(synthesise("hello", open_voice("espeak:en", "en")))
    good, bad = book.translate_audio(paths, Listener(), parse)
    assert (good.id, good.translation) == (str(paths[0]), "Quiero una sidra.")
    assert bad.translation is None and "damaged.wav" in bad.declined
    assert msgspec.json.encode(bad).count(b"?-damaged.wav") == 2  # its name is not UTF-8
    (sure,) = book.translate_audio(paths[:1], Listener(0.8), parse)
    assert sure.translation is None


def test_declined_recordings_go_to_the_fallback_in_one_batch(book, tmp_path):
    from slu_port.speech.voices import open_voice, synthesise

    text, doubts, batches = "i want a cider giraffe", [0.8, 0.2, 0.8], []
    recognizer = SimpleNamespace(hear=lambda _: [Hypothesis(text, 0, (1, 1, 1, 1, doubts.pop()))])
    machine = SimpleNamespace(name="mt", translate=lambda texts: batches.append(texts) or texts)
    (path := tmp_path / "a.flac").write_bytes(synthesise("hello", open_voice("espeak:en", "en")))
    results = book.translate_audio([path] * 3, recognizer, parse, machine)
    assert [each.origin for each in results] == ["machine", "phrasebook", "machine"]
    assert batches == [[text, text]]
