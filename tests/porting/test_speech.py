import msgspec
import pytest

import slu_port
from slu_port import evaluate_speech, parse_speech, read_results
from slu_port.core.errors import CorpusError, OutputError, SettingsError


@pytest.fixture
def port(french, spanish, options, good, poor):
    slu_port.port(french, **{**options, "translators": [good, poor]}, dev=spanish)
    return options["out"]


@pytest.fixture
def lists(tmp_path, spanish):
    """A recognizer that ranks the right words second."""

    def write(name="test", misheard=" y ", **more):
        rows = (
            {
                **msgspec.to_builtins(row),
                "nbest": [row.text.replace(" en ", misheard), row.text],
                **more,
            }
            for row in spanish
        )
        (tmp_path / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
        return tmp_path / f"{name}.jsonl"

    return write


def test_speech_joins_the_results_and_leaves_the_rest_of_the_port(port, lists):
    before, files = read_results(port / "results.json"), sorted(port.rglob("*"))
    for _ in range(2):
        (result,) = evaluate_speech(port, test=lists(), dev=lists("dev", " o "))
    assert read_results(port / "results.json") == msgspec.structs.replace(before, speech=(result,))
    assert sorted(port.rglob("*")) == files
    assert result.first.word_accuracy < result.speech.word_accuracy == 100
    sizes = before.searches[0].best_by_size
    assert [(s.translators, s.text, s.speech) for s in result.subsets] == [
        (best.translators, best.dev, best.dev) for best in sizes
    ]
    assert "synthetic" not in (port / "report.html").read_text().lower()


def test_parsing_uses_the_tuned_weights(port, lists, spanish):
    assert " y " in next(parse_speech(port, lists())).utterance.text
    evaluate_speech(port, test=lists(), dev=lists("dev", " o "))
    for folder in (port, port / "model"):
        parsed = [each.utterance for each in parse_speech(folder, lists())]
        assert [(row.id, row.text) for row in parsed] == [(row.id, row.text) for row in spanish]


def test_every_figure_from_a_synthetic_voice_says_so(port, lists, cli):
    done = cli("speech", "evaluate", port, "--test", lists(voice="espeak:es"))
    assert done.stdout.count("synthetic speech") == 2
    assert read_results(port / "results.json").speech[0].synthetic
    assert "synthetic speech by espeak:es" in (port / "report.html").read_text()


def test_a_port_can_be_run_again_after_speech_and_drops_its_figures(port, lists, french, options):
    evaluate_speech(port, test=lists())
    assert slu_port.port(french, **options).speech == ()


def test_what_cannot_be_evaluated_is_refused(port, lists, tmp_path):
    with pytest.raises(SettingsError, match="add --noise"):
        evaluate_speech(port, test=lists(), snrs=[6])
    (tmp_path / "audio.csv").write_text("audio,text\na.wav,hola\n")
    with pytest.raises(CorpusError, match="mix audio with n-best"):
        evaluate_speech(port, test=lists(), dev=tmp_path / "audio.csv")
    with pytest.raises(CorpusError, match="are in the dev set"):
        evaluate_speech(port, test=lists(), dev=lists("copy"))
    (port / "report.html").write_text("my own notes")
    with pytest.raises(OutputError, match="edited"):
        evaluate_speech(port, test=lists())
