import pytest

from slu_port.core.errors import CorpusError
from slu_port.core.held_out import HeldOut, check_apart


def test_a_repeat_is_known_whatever_its_case_and_punctuation():
    held_out = HeldOut(["Where's the café?"], ["İzmir'e git"])
    kept, note = held_out.kept(["WHERE’S THE CAFÉ", "where's the bar", "izmir'e git!"], "--extra")
    assert kept == [1]
    assert "2 of the 3 rows of --extra" in note


def test_an_emoji_or_a_numbers_mark_makes_another_text():
    held_out = HeldOut(["ok 👍", "to -18", "pay 12.50", "covid-19"])
    texts = ["ok 👎", "to 18", "pay 1250", "OK 👍!", "Covid 19"]
    assert held_out.kept(texts, "rows")[0] == [0, 1, 2]


def test_a_test_set_may_share_a_few_rows_with_dev_but_not_most():
    check_apart(["yes", "no"], ["Yes!", "maybe", "later"])
    with pytest.raises(CorpusError, match="2 of the 3 test rows"):
        check_apart(["yes", "no"], ["Yes!", "No.", "later"])
