"""A two-level model's counts as plain files. Estimating again from them is quick."""

import msgspec
from scipy.sparse import csr_array

from slu_port.core.manifest import Files, nested, unnested
from slu_port.models.two_level.counting import Tables
from slu_port.models.two_level.settings import Design, TwoLevelSettings
from slu_port.models.weights import array_file, file_array
from slu_port.ngram.counts import NgramCounts, Trie, Vocabulary

_PARTS = ("data", "indices", "indptr")


class _Model(msgspec.Struct, frozen=True):
    settings: TwoLevelSettings
    intents: tuple[str, ...]
    design: Design = Design()


class _Level(msgspec.Struct, frozen=True):
    words: tuple[str, ...]
    order: int
    columns: int


def to_files(tables: Tables, settings: TwoLevelSettings, design: Design) -> Files:
    """Everything that `from_files` needs."""
    return {
        "model.json": msgspec.json.encode(_Model(settings, tables.intents, design)),
        **nested("concepts", _level_files(tables.concepts)),
        **nested("words", _level_files(tables.words)),
    }


def from_files(files: Files) -> tuple[Tables, TwoLevelSettings, Design]:
    """The inverse of `to_files`."""
    model = msgspec.json.decode(files["model.json"], type=_Model)
    concepts, words = (_level(unnested(name, files)) for name in ("concepts", "words"))
    return Tables(model.intents, concepts, words), model.settings, model.design


def _level_files(counts: NgramCounts) -> Files:
    level = _Level(counts.trie.vocabulary.words, counts.trie.order, counts.table.shape[1])
    return {
        "level.json": msgspec.json.encode(level),
        "keys.npy": array_file(counts.trie.keys),
        **{f"{part}.npy": array_file(getattr(counts.table, part)) for part in _PARTS},
    }


def _level(files: Files) -> NgramCounts:
    level = msgspec.json.decode(files["level.json"], type=_Level)
    trie = Trie(Vocabulary(level.words), file_array(files["keys.npy"]), level.order)
    parts = tuple(file_array(files[f"{part}.npy"]) for part in _PARTS)
    table = csr_array(parts, (len(trie), level.columns))
    table.check_format()
    return NgramCounts(trie, table)
