import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.lists import read_lists

WANTED = {
    "area": {"Salón": "Salón", "sala de estar": "Salón"},
    "code": {"1.50": "1.50", "no": "no"},
}
JSON = '{"area": {"Salón": ["sala de estar"]}, "code": [1.50, "no"]}'
YAML = "area:\n  Salón: [sala de estar]\ncode:\n- 1.50\n- no\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("a.json", JSON), ("a.yml", YAML), ("a.txt", JSON)])
def test_entries_are_read_as_they_were_typed(saved, name, text, encoding):
    assert read_lists(saved(name, text, encoding)) == WANTED


@pytest.mark.parametrize(
    "text",
    ["who: |\n  - Ana\n  - Luis\n", "who: |\n  Ana\n\n  Luis\n", "who:\n- Ana\n- Luis:\n"],
    ids=["Rasa's block", "lines", "mixed"],
)
def test_other_ways_of_writing_a_list_give_its_entries(saved, text):
    assert read_lists(saved("a.yml", text)) == {"who": {"Ana": "Ana", "Luis": "Luis"}}


def test_a_block_may_have_one_entry(saved):
    assert read_lists(saved("a.yml", "who: |\n  - Ana Paz\n")) == {"who": {"Ana Paz": "Ana Paz"}}


def test_a_wording_of_two_entries_has_no_value_unless_it_is_an_entry():
    lists = {"area": {"Baño": ["aseo", "Cuarto"], "Lavabo": "aseo", "Cuarto": None}}
    assert read_lists(lists)["area"].items() >= {("aseo", None), ("Cuarto", "Cuarto")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('["Lugo"]', "a list for each label"),
        ('{"city": [["Lugo"]]}', "city: not a list of texts"),
        ('{"city": "Lugo, Vigo"}', "one entry or several"),
        ('{"area": [{"in": "salón", "out": "living"}]}', "records"),
        ('{"who": [{"name": "Ana"}, {"name": "Luis"}]}', "records"),
        ('{"who": "Ana Luis"}', "one entry or several"),
        ('{"city": ', "not valid JSON"),
    ],
)
def test_another_shape_is_refused_with_an_example(saved, text, message):
    with pytest.raises(CorpusError, match=rf"lists\.json.*{message}.*sala de estar"):
        read_lists(saved("lists.json", text))


def test_an_empty_file_is_refused_unless_it_says_so(saved):
    assert read_lists(saved("none.yml", "{}")) == {}
    with pytest.raises(CorpusError, match="empty"):
        read_lists(saved("empty.yml", ""))
