"""Damaged and oversized files get one message. `SLU_PORT_FUZZ=20000` fuzzes for longer."""

import os
import random
import subprocess
import sys
import zipfile

import pytest
from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError, OutputError
from slu_port.formats.checks import check_corpora
from slu_port.formats.markup import parse_markup
from slu_port.formats.registry import FORMATS, write_corpus
from slu_port.reading import read_corpus

ROUNDS = int(os.environ.get("SLU_PORT_FUZZ", 60))
MARKUPS = ["to [Málaga](city) now", '[LA]{"entity": "city", "role": "to", "value": "x"}', "hi"]
SEED = Corpus(
    tuple(replace(parse_markup(m), id=str(n), intent="go") for n, m in enumerate(MARKUPS)),
    "es",
    Resources({"x": ("y",)}, {"city": ("Pau",)}, {"zip": (r"\d",)}),
)
SPLICES = [
    *(bytes([byte]) for byte in b"[](){}\"'\\:,;#-|&*!?>\t\n\r\0 \xff\xe9"),
    *(
        b"null",
        b"-1",
        b"1e999",
        b"9" * 30,
        b"\\ud800",
        b"\\u0000",
        b"&a ",
        b"*a",
        b"!!x ",
        b"---\n",
    ),
    *(b"\nresponses: 1\n", b"\n  metadata: [a]\n", b"B-", b"\xe2\x80\xa8", b"\xef\xbb\xbf", b'""'),
]
CAPPED_READ = """
import resource, sys
from slu_port.core.errors import CorpusError
from slu_port.reading import read_corpus
resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(len(read_corpus(path)), "rows")
    except CorpusError as error:
        print(error)
"""


def mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        other = chance.randrange(len(data) + 1)
        insert = chance.choice([b"", chance.choice(SPLICES), data[other : other + 12]])
        data = data[:start] + insert + data[start + chance.choice([0, 0, 1, 4, 20]) :]
    return data


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_is_refused_or_read_into_something_usable(tmp_path, format):
    path, chance = tmp_path / FORMATS[format].native_name, random.Random(0)
    write_corpus(SEED, path, format=format)
    files = {
        file: file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    }
    parts, refused = members(path) if format == "xlsx" else {}, 0
    for _ in range(ROUNDS):
        victim = chance.choice(list(files))
        for file, content in files.items():
            file.write_bytes(mutated(content, chance) if file == victim else content)
        if parts and chance.random() < 0.8:
            part = chance.choice(["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"])
            zipped(path, parts | {part: mutated(parts[part], chance)})
        try:
            corpus = read_corpus(path)
        except CorpusError as error:
            assert str(error).startswith(str(path))
            refused += 1
            continue
        check_corpora(corpus)
        again = tmp_path / "again" / FORMATS.get(corpus.format, FORMATS["jsonl"]).native_name
        try:
            write_corpus(corpus, again, format=corpus.format)
        except OutputError as error:
            assert "no utterance can be written" in str(error)
        else:
            assert read_corpus(again)
    assert 0 < refused < ROUNDS


READ_ONLY = {
    "a.jsonl": '{"tokens": ["to", "Pau"], "ner_tags": ["O", "B-c"], "labels": ["go"]}\n' * 2,
    "a.json": '[{"text": "to Pau", "intent": {"name": "go"}, "tags": [0, 0], "x": {"y": 1}}]',
    "a.csv": "tokens,labels,class\n\"['to' 'P\\'u']\",\"['O', 'B-c']\",go\nhi,[0],7\n",
    "b.json": '{"Go": [{"data": [{"text": "to "}, {"text": "Pau", "entity": "c"}]}]}',
    "a.yml": "type: intent\nname: go\nslots: [{name: c, entity: e}]\n"
    "utterances:\n- to [c] [d:e](x)\n"
    "---\ntype: entity\nname: e\nmatching_strictness: 1\nvalues: [Pau, [a, b]]\n",
    "a.conll": "#\ta b\n1\tFC\tgo\tB-o\tO\n2\t \tgo\tI-o\tB-c\n3\tPau\tgo\tO\tO\n",
}


@pytest.mark.parametrize("name", READ_ONLY)
def test_a_damaged_file_from_another_tool_is_read_or_refused(saved, name):
    clean, chance, refused = READ_ONLY[name].encode(), random.Random(0), 0
    assert read_corpus(saved(name, clean))
    for _ in range(ROUNDS):
        try:
            check_corpora(read_corpus(saved(name, mutated(clean, chance))))
        except CorpusError:
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_files_past_a_limit_are_refused_under_a_cap_on_memory_and_time(saved, tmp_path):
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)
    )
    example = "nlu:\n- intent: a\n  examples: |\n    - "
    write_corpus(SEED, tmp_path / "seed.xlsx")
    book, strings = members(tmp_path / "seed.xlsx"), "xl/sharedStrings.xml"
    sheet = "xl/worksheets/sheet1.xml"
    entity = book[strings].replace(b"<sst", b'<!DOCTYPE sst [<!ENTITY a "b">]><sst')
    os.truncate(huge := saved("huge.yml", "nlu:\n"), 20_000_001)
    cases = {
        saved("laughs.yml", laughs + "nlu: *a20\n"): "expand too far",
        saved("loop.yml", "nlu: &a [*a]\n"): "expand too far",
        saved("deep.yml", "nlu: " + "[" * 200_000): "nest",
        saved("nested.yml", "nlu: " + "[" * 41 + "]" * 41): "nested more than 40",
        saved("deep.jsonl", '{"text": "a", "x": ' + "[" * 200_000): "recursion",
        saved("deep.json", '{"intents": {}, "x": ' + "[" * 200_000): "recursion",
        saved("open.txt", "[" * 1_000_000): "10,000",
        saved("open.yml", example + "[a](" * 20_000): "10,000",
        saved("brace.yml", example + "[a]{" * 20_000): "10,000",
        saved("wide.csv", "text," + "x," * 50_000 + "intent\n" + "a\n" * 50_000): "50000 rows",
        saved("long.conll", "a O\n" * 50_000): "10,000",
        huge: "limit of 20 MB",
        zipped(tmp_path / "bomb.xlsx", book | {strings: b" " * 100_000_001}): "limit of 100 MB",
        zipped(tmp_path / "entity.xlsx", book | {strings: entity}): "XML entities",
        zipped(
            tmp_path / "far.xlsx", book | {sheet: book[sheet].replace(b'4"', b'99999999"')}
        ): "more than 1,048,576 rows",
    }
    done = subprocess.run(
        [sys.executable, "-c", CAPPED_READ, *cases], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for line, expected in zip(done.stdout.splitlines(), cases.values(), strict=True):
        assert expected in line
