import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from slu_port.core.cache import TRANSLATIONS
from slu_port.core.errors import OutputError
from slu_port.translators import route
from slu_port.translators.marks import Mark, Marked
from slu_port.translators.registry import open_translator


def test_each_distinct_text_is_asked_for_once_across_runs(shouting):
    first, second = shouting(), shouting()
    assert open_translator(first, "fr", "es").translate(["a", "b", "a"]) == ["A V1", "B V1", "A V1"]
    assert open_translator(second, "fr", "es").translate(["c", "b"]) == ["C V1", "B V1"]
    assert (first.asked, second.asked) == (["a", "b"], ["c"])


def test_another_version_or_pair_meets_no_stale_result(shouting):
    old = open_translator(shouting("1"), "fr", "es")
    old.translate(["a"])
    new = open_translator(shouting("2"), "fr", "es")
    assert new.translate(["a"]) == ["A V2"]
    assert new.version != old.version
    open_translator(other_pair := shouting("1"), "fr", "de").translate(["a"])
    assert other_pair.asked == ["a"]


@pytest.mark.parametrize("nothing", ["", " ", None])
def test_an_empty_answer_is_a_failure_and_is_not_cached(shouting, nothing):
    failing = shouting()
    failing.translate = lambda texts: [nothing]
    assert open_translator(failing, "en", "es").translate(["two nights"]) == [None]
    assert open_translator(shouting(), "en", "es").translate(["two nights"]) == ["TWO NIGHTS V1"]


def test_two_runs_on_one_cache_agree_and_ask_once(serve):
    server = serve(lambda call: {"translatedText": f"respuesta {len(server.calls)}"})
    program = (
        "from slu_port.translators.registry import open_translator\n"
        f"print(open_translator('libre:{server.url}', 'fr', 'es').translate(list('abcdefgh')))"
    )
    command = [sys.executable, "-c", program]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second
    assert first.count("respuesta") == len(server.calls) == 8


def test_a_full_disk_is_one_message_and_loses_nothing(shouting):
    translator = open_translator(backend := shouting(), "fr", "es")
    translator.translate(["kept"])
    many = [f"text {number}" for number in range(900)]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    size = TRANSLATIONS.path.stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * size, limits[1]))
    try:
        with pytest.raises(OutputError, match="free space"):
            translator.translate(many)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert None not in translator.translate(["kept", *many])
    assert backend.asked.count("kept") == 1


def test_a_cache_of_format_1_is_still_read():
    sample = Path(__file__).parent / "samples/translations-1.sqlite3"
    shutil.copy(sample, TRANSLATIONS.path)
    sentence = Marked("à Lyon", (Mark(2, 6, 0),))
    assert route._look_up("sample", {route._encode(sentence): sentence}) == {
        sentence: Marked("en Lyon", (Mark(3, 7, 0),))
    }


@pytest.mark.parametrize("damaged", [b"TWO LIGHTS", b"TWO \xceIGHTS", b'TWO "IGHTS'])
def test_a_damaged_translation_alone_is_asked_for_again_aloud(shouting, caplog, damaged):
    texts = ["two nights", "a room"]
    answers = open_translator(shouting(), "en", "es").translate(texts)
    path = TRANSLATIONS.path
    path.write_bytes(path.read_bytes().replace(b"TWO NIGHTS", damaged))
    translator = open_translator(backend := shouting(), "en", "es")
    assert translator.translate(texts) == translator.translate(texts) == answers
    assert backend.asked == ["two nights"]
    assert "1 translations are damaged" in caplog.text


def test_a_newer_or_damaged_cache_is_refused_with_a_remedy(shouting):
    translator = open_translator(shouting(), "fr", "es")
    path = TRANSLATIONS.path
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {route.FORMAT_VERSION + 1}")
    with pytest.raises(OutputError, match="upgrade slu_port"):
        translator.translate(["a"])
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(OutputError, match="restore this file"):
        translator.translate(["a"])
    assert path.read_bytes() == b"not a database" * 100
