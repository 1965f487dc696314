from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.models.neural.sampling import Sampler


def numbered(text, count):
    return [Utterance(id=number, text=f"{text} {number}") for number in range(count)]


def test_a_pass_holds_one_version_of_each_utterance():
    rows = [*numbered("uno", 50), *numbered("otro", 50), Utterance(text="a"), Utterance(text="b")]
    whole, rest = Sampler(rows, numbered("one", 60), 0).passes(70)
    assert sorted(row.id for row in whole if row.id is not None) == list(range(60))
    assert {row.text.split()[0] for row in whole} == {"uno", "otro", "one", "a", "b"}
    assert len(rest) == 8


def test_a_source_text_that_repeats_is_one_utterance():
    source = [Utterance(id=number, text="one") for number in range(50)]
    assert Sampler(numbered("uno", 50), source, 0).draw_count(1, epochs=1) == 1


def test_values_are_swapped_within_an_intent_and_a_label():
    marked = [("to [Oslo](city)", "fly"), ("at [New York](city)", "fly"), ("[Rome](city)", "stay")]
    rows = [replace(parse_markup(text), intent=intent) for text, intent in marked]
    seen = {to_markup(row) for drawn in Sampler(rows, [], 0).passes(300) for row in drawn}
    assert seen == {text for text, _ in marked} | {"to [New York](city)", "at [Oslo](city)"}


def test_small_corpora_get_more_passes_and_large_ones_at_least_one():
    small, large = (Sampler(numbered("a", size), [], 0) for size in (100, 10_000))
    assert small.draw_count(10, None) >= 20 * 100
    assert large.draw_count(10, None) == 10_000
    assert large.draw_count(10, epochs=0.5) == 5_000
