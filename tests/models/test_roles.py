from slu_port.core.corpus import Resources
from slu_port.core.rows import make_given_rows
from slu_port.models.examples import TrainingData, list_rows
from slu_port.models.learner import make_learner
from slu_port.models.roles import swap_roles
from tests.models.toy import concepts, row

TRIP = 'de [{}]{{"entity": "city", "role": "from"}} a [{}]{{"entity": "city", "role": "to"}}'


def swapped(lines, **resources):
    data = TrainingData(make_given_rows(map(row, lines), "es"), "es", Resources(**resources))
    examples = make_learner("neural").prepare(data)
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
