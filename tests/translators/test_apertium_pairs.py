"""Every installed pair, against what the `apertium` command itself makes of the same sentences."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from slu_port.lang.tokens import spoken_words
from slu_port.reading import read_corpus
from slu_port.translators.apertium.engine import Apertium
from slu_port.translators.apertium.modes import PACKAGES, find_installed_modes, parse_mode_name
from slu_port.translators.marks import Marked

MODES = sorted(find_installed_modes().keys() & PACKAGES.keys())
CORPORA = Path(__file__).parents[2] / "corpora"
INVENTED = ["goodnightly", "zorblat", "qwyx", "Vexillorn", "blipblopblup", "Tzarbl", "wuzzk"]
SYMBOLS = ["@", "#", "*", "$", "^", "<", ">", "[", "]", "{", "}", "\\", "~", "/", "+", "=", "😀"]
# What we mend on purpose, as test_apertium.py shows.
MENDED = re.compile(r"(?i)[-/\d]|please|sorry|\bno\.|'s\b|^(?!is|are)\w+ (an?|the|my|me|us|it)\b")
SEEDS = {"fr": "hotel/fr.train.jsonl", "es": "hotel/es.test.jsonl"}


def by_the_command(mode, texts):
    escaped = (re.sub(r"[][^$/<>@\\{}]", r"\\\g<0>", text) for text in texts)
    given = "".join(f"{text} .[]\0" for text in escaped).encode()
    command = ["apertium", "-u", "-z", "-f", "none", mode]
    output = subprocess.run(command, input=given, capture_output=True, check=True).stdout.decode()
    output = re.sub(r"(?<=\w)\\?/[\w-]+", "", output)  # of several spellings, we keep the first
    return [text.removesuffix(".[]").strip() for text in output.split("\0")[: len(texts)]]


@cache
def sentences(language):
    """Ordinary sentences. A language that no corpus has gets them from one that has."""
    if language == "en":
        lines = (CORPORA / "restaurant/en-es.train.tsv").read_text().splitlines()
        return [line.split("\t")[0] for line in lines[1:]][:300]
    if language in SEEDS:
        return [row.text for row in read_corpus(CORPORA / SEEDS[language])][:150]
    into = [mode for mode in MODES if parse_mode_name(mode)[1] == language]
    mode = next((mode for mode in into if parse_mode_name(mode)[0] in (*SEEDS, "en")), None)
    return by_the_command(mode, sentences(parse_mode_name(mode)[0])) if mode else []


def with_word(text, word, number):
    words = text.split()
    words.insert(number % (len(words) + 1), word)
    return " ".join(words)


@pytest.mark.parametrize("mode", MODES)
def test_a_pair_says_what_its_own_pipeline_says(mode):
    plain = [text for text in sentences(parse_mode_name(mode)[0]) if not MENDED.search(text)]
    if not plain:
        pytest.skip("no installed pair leads to this pair's language")
    written = [text[0].upper() + text[1:] for text in plain]
    odd = list(zip(plain, (INVENTED + SYMBOLS) * 5, strict=False))
    varied = [with_word(text.lower(), word, n) for n, (text, word) in enumerate(odd)]
    engine = Apertium(mode, *parse_mode_name(mode))
    ours = [answer.text for answer in engine.translate([Marked(t, ()) for t in written + varied])]
    theirs = by_the_command(mode, written)

    # In a batch, the command's tagger is swayed by earlier sentences. Alone, it must agree.
    triples = zip(written, ours, theirs, strict=False)
    differing = [(text, a) for text, a, b in triples if spoken_words(a) != spoken_words(b)]
    assert len(differing) <= len(written) // 5, differing
    if len(differing) > len(written) // 50:
        text, own = differing[0]
        assert spoken_words(own) == spoken_words(by_the_command(mode, [text])[0])
    for (_, word), source, text in zip(odd, varied, ours[len(written) :], strict=True):
        assert word.lower() in text.lower(), source
        assert [text.count(s) for s in SYMBOLS] == [source.count(s) for s in SYMBOLS], text
