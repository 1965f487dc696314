import slu_port
from slu_port.core.corpus import Resources
from slu_port.core.rows import make_given_rows
from slu_port.models.examples import TrainingData, list_rows
from slu_port.models.learner import make_learner
from slu_port.models.variations import spell_numbers, swap_roles
from tests.models.toy import concepts, row

TRIP = 'de [{}]{{"entity": "city", "role": "from"}} a [{}]{{"entity": "city", "role": "to"}}'


def prepare(lines, language="es", **resources):
    rows = make_given_rows(map(row, lines), language)
    return make_learner("neural").prepare(TrainingData(rows, language, Resources(**resources)))


def swapped(lines, **resources):
    examples = prepare(lines, **resources)
    rows = list_rows(swap_roles(examples.groups, examples.concepts, seed=0))
    return {pair for each in rows for pair in concepts(each)}


def test_each_value_gets_each_role_and_other_labels_keep_theirs():
    lines = [TRIP.format("madrid", "bilbao") + f" el [{day}](day)" for day in ("lunes", "martes")]
    assert swapped(lines, lookups={"city": ("soria",)}) == {
        *(
            (city, f"city|{role}|")
            for city in ("madrid", "bilbao", "soria")
            for role in ("from", "to")
        ),
        ("lunes", "day"),
        ("martes", "day"),
    }


def test_two_labels_with_one_list_are_roles_too():
    cities = ("madrid", "bilbao")
    pairs = swapped(
        ["de [madrid](origin) a [bilbao](goal)"], lookups={"origin": cities, "goal": cities}
    )
    assert {("bilbao", "origin"), ("madrid", "goal")} <= pairs


def test_labels_with_nothing_in_common_give_no_more_rows():
    assert swapped(["a [madrid](city) el [lunes](day)"]) == set()


def test_half_the_numbers_are_also_said_in_words_and_other_labels_keep_their_digits():
    lines = [f"pon [{n}](minutes) minutos en la sala [{n}b](room)" for n in range(20, 60)]
    examples = prepare(lines)
    rows = list_rows(spell_numbers(examples.groups, examples.concepts, seed=0))
    assert len(rows) == 20
    for (minutes, _), (room, _) in map(concepts, rows):
        assert not any(map(str.isdigit, minutes))
        assert int(slu_port.resolve(minutes, "number", "es")) <= int(room.removesuffix("b"))


def test_a_language_without_number_words_keeps_its_digits():
    examples = prepare([f"[{n}](minutes) minuti" for n in range(20, 60)], language="co")
    rows = list_rows(spell_numbers(examples.groups, examples.concepts, seed=0))
    assert {words.isdigit() for each in rows for words, _ in concepts(each)} == {True}
