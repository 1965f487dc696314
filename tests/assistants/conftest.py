import json
import re
from typing import NamedTuple

import pytest

from slu_port.assistants.platforms import open_project
from slu_port.core.rows import Origin, Row, make_given_rows, make_source_rows
from slu_port.core.utterance import Segment
from slu_port.porting.project import list_project_items, translate_project, write_project
from slu_port.porting.table import apply_verdicts, choose_drafts
from slu_port.review.items import with_stable_ids
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.engine import ResponseBrief
from slu_port.translators.registry import open_translators

PAIRS = (
    "hello hola, bye adiós, yes sí, yeah sí, red rojo, crimson carmesí, blue azul, big grande, "
    "large grande, my mi, colour color, is es, which qué, what qué, i yo, want quiero, lamp "
    "lámpara, light luz, on enciende, rooms habitaciones, two dos, price precio, the el, thanks "
    "gracias, menu carta, open abrir, cups tazas, find busca, please porfa, good bueno"
)
WORDS = dict(pair.split() for pair in PAIRS.split(", "))


class WordByWord:
    name, version, online, is_table = "words", "1", False, False

    def translate(self, texts):
        def word(match):
            new = WORDS.get(match[0].lower(), match[0])
            return new.capitalize() if match[0][0].isupper() else new

        pattern = r"\{[^}]*\}|<[^>]*>|\]\([^)]*\)|[$#@][\w.:]+|\w+"
        return [re.sub(pattern, word, text) for text in texts]


class Ported(NamedTuple):
    folder: object
    result: object

    def text(self, name):
        return (self.folder / "project" / name).read_bytes().decode()

    def json(self, name):
        return json.loads(self.text(name))

    @property
    def names(self):
        root = self.folder / "project"
        return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}

    @property
    def to_do(self):
        return "\n".join(self.result.to_do)


@pytest.fixture
def words():
    return WordByWord()


@pytest.fixture
def project(tmp_path):
    """Writes a folder of files, each text, bytes or a JSON value, and gives back its path."""

    def save(files):
        for name, content in files.items():
            path = tmp_path / "bot" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=4)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "bot"

    return save


@pytest.fixture
def port(tmp_path_factory, words):
    """The project stage alone, on rows that were translated word by word."""

    def translate(row, target):
        segments = (Segment(words.translate([text])[0], span) for text, span in row.segments())
        said, numbers = row.with_segments(segments), tuple(range(len(row.spans)))
        return Row(said, target, Origin.MACHINE, row, "words", trust=0.9, span_sources=numbers)

    def run(path, target="es", translators=(words,), rewrites=(), review=None, **settings):
        folder, opened = tmp_path_factory.mktemp("out"), open_project(path, "en", target)
        translators = open_translators(translators, "en", target)
        items, sources = list_project_items(opened), with_stable_ids(opened.corpus)
        table = make_source_rows(sources, "en") + [translate(row, target) for row in sources]
        table += translate_project(opened, translators, ResponseBrief()) + make_given_rows(
            rewrites, target
        )
        verdicts = {item: found for item in items if review and (found := review.verdict(item))}
        table = apply_verdicts(table, verdicts, target)
        drafts = choose_drafts(items, table, [each.name for each in translators], target)
        result = write_project(opened, table, drafts, TransferSettings(**settings), folder)
        return Ported(folder, result)

    return run
