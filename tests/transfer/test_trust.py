from msgspec.structs import replace

from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance
from slu_port.transfer.trust import Meaning, weigh_rows

SOURCE = Utterance(text="please close my account", intent="close")
GOOD, ALSO_GOOD = "por favor cierra mi cuenta", "por favor cierre mi cuenta"


def trusts(texts, readings=()):
    rows = (replace(SOURCE, text=text) for text in texts)
    targets = [Row(row, "es", Origin.MACHINE, SOURCE, f"t{n}") for n, row in enumerate(rows)]
    read = {
        (SOURCE.text, text): Meaning(likeness, Utterance(text=text, intent=intent))
        for text, likeness, intent in readings
    }
    return [row.trust for row in weigh_rows(targets, read)]


def test_a_version_unlike_the_others_is_doubted():
    good, _, nonsense = trusts([GOOD, ALSO_GOOD, "complacer cercano mi relato"])
    assert nonsense < good - 0.2


def test_words_left_untranslated_are_doubted_with_a_single_translator_too():
    assert trusts(["please close mi account"])[0] < 0.5 < trusts([GOOD])[0]


def test_another_meaning_or_another_intent_is_doubted():
    texts = [GOOD, ALSO_GOOD, "por favor cierro mi cuenta"]
    found = [(0.9, "close"), (0.6, "close"), (0.9, "open")]
    right, unlike, other_intent = trusts(
        texts, [(t, *f) for t, f in zip(texts, found, strict=True)]
    )
    assert unlike < 0.5 < other_intent < right - 0.1
