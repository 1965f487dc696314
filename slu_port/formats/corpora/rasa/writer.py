"""Writing NLU data that Rasa trains on as it is."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml
from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.rasa.examples import example_text, on_whole_tokens, unambiguous
from slu_port.formats.corpora.rasa.reader import Kept
from slu_port.formats.storable import one_line, printable, without_confidences
from slu_port.formats.values import merge_lists, settle_rival_values
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES

_TEXT, _MAPPING = "tag:yaml.org,2002:str", "tag:yaml.org,2002:map"


def fit(utterance: Utterance) -> Utterance | None:
    """One line, with spans on Rasa's tokens."""
    fitted = replace(on_whole_tokens(one_line(without_confidences(utterance))), id=None)
    return unambiguous(fitted) if fitted.text and fitted.intent else None


def write(corpus: Corpus, path: Path) -> list[str]:
    """Rasa maps a wording to one value everywhere, so rival values are settled first."""
    settled, contested = settle_rival_values(corpus)
    write_file(path, "\n".join(_lines(settled)) + "\n")
    kept, notes = Kept(*corpus.resources.passthrough.get("rasa", ())), []
    if kept.has_example_metadata:
        notes.append(f"the metadata of single examples is not kept in {path.name}")
    if kept.responses:
        notes.append(f"the responses in {path.name} are copied as they were")
    if contested:
        notes.append(
            f"{len(contested):,} wordings had several values, and Rasa allows one. Each keeps "
            "the one that is twice as common as any other, or else has none: "
            + ", ".join(contested[:5])
        )
    return notes


def _lines(corpus: Corpus) -> list[str]:
    resources = corpus.resources
    kept = Kept(*resources.passthrough.get("rasa", ()))
    metadata, lines = dict(kept.intent_metadata), ['version: "3.1"', "", "nlu:"]
    examples: dict[str, list[str]] = {}
    for utterance in corpus:
        examples.setdefault(str(utterance.intent), []).append(example_text(utterance, kept.typed))
    for intent, texts in examples.items():
        lines += item_lines("intent", intent, texts, metadata.get(intent))
    lists = {"synonym": resources.synonyms, "lookup": resources.lookups, "regex": resources.regexes}
    for kind, named in lists.items():
        cleaned = merge_lists(
            (n, filter(None, map(printable, texts))) for n, texts in named.items()
        )
        lines += [line for name, texts in cleaned.items() for line in item_lines(kind, name, texts)]
    return [*lines, *_responses(kept.responses)]


def item_lines(
    kind: str, name: str, texts: Iterable[str], metadata: str | None = None
) -> Iterator[str]:
    """One item of the `nlu:` list."""
    # A name that starts with a digit may be a number in Rasa's YAML 1.2, though not in PyYAML's.
    style = None if name[:1].isalpha() else '"'
    yield "- " + _field(kind, yaml.ScalarNode(_TEXT, printable(name), style=style))[0]
    if metadata is not None:
        yield from ("  " + line for line in _field("metadata", _node(metadata)))
    yield "  examples: |"
    yield from (f"    - {text}" for text in texts)


def _responses(sections: Iterable[str]) -> list[str]:
    nodes = [node for node in map(_node, sections) if isinstance(node, yaml.MappingNode)]
    merged = [pair for node in nodes for pair in node.value]
    return ["", *_field("responses", yaml.MappingNode(_MAPPING, merged))] if merged else []


def _node(text: str) -> yaml.Node:
    return yaml.compose(text, yaml.CSafeLoader) or yaml.ScalarNode(_TEXT, "")


def _field(key: str, value: yaml.Node) -> list[str]:
    field = yaml.MappingNode(_MAPPING, [(yaml.ScalarNode(_TEXT, key), value)], flow_style=False)
    text = yaml.serialize(field, allow_unicode=True, width=MAX_YAML_BYTES)
    return text.removesuffix("...\n").removesuffix("\n").split("\n")
