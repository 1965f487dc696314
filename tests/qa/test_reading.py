import json
import plistlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.errors import CorpusError
from slu_port.formats.table import write_table
from slu_port.qa.links import Response
from slu_port.qa.reading import read_links, write_links

ROWS = [("Who?", "Orla."), ("Who?", "The keeper."), ("Name?", "Orla."), ("Who?", "Orla.")]
LINKED = {"Who?": ["Orla.", "The keeper."], "Name?": ["Orla."]}


def by_wording(links):
    wordings = {response.id: response.wording for response in links.responses}
    return {q.text: [wordings[id] for id in q.response_ids] for q in links.questions}


def plist(links, ids=("a1", "a2"), **more):
    return plistlib.dumps(
        {
            "questions": [{"ID": "q1", "text": "Who?"}, {"ID": "q2", "text": "Name?"}],
            "answers": [{"ID": ids[0], "text": "Orla."}, {"ID": ids[1], "text": "The keeper."}],
            "map": [dict(zip(("qid", "aid", "value"), link, strict=True)) for link in links],
            **more,
        }
    )


@pytest.mark.parametrize("name", ["links.csv", "links.tsv", "links.xlsx"])
def test_tables_link_many_to_many(tmp_path, name):
    write_table(tmp_path / name, ["Question", "Answer"], ROWS)
    assert by_wording(read_links(tmp_path / name)) == LINKED


def test_json_lines_link_many_to_many(file_of):
    lines = "\n".join(json.dumps({"question": q, "response": r}) for q, r in ROWS)
    assert by_wording(read_links(file_of("links.jsonl", lines))) == LINKED


@pytest.mark.parametrize("ids", [("a1", "a2"), ("same", "same")])
def test_a_plist_gives_its_full_links_and_counts_the_rest(file_of, caplog, ids):
    path = file_of("c.plist", plist([(0, 0, 6), (0, 1, 6), (1, 0, 6), (1, 1, 3)], ids))
    assert by_wording(read_links(path)) == LINKED
    assert "1 links weaker than 6" in caplog.text


def test_a_script_in_a_plist_is_not_run(file_of, tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w')"
    links = read_links(file_of("c.plist", plist([(0, 0, 6)], dialogManager={"script": script})))
    assert by_wording(links) == {"Who?": ["Orla."]}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.csv", "question,response\nWho?,Orla.\nWhy?,\n", r"l.csv:3: .* response is missing"),
        ("l.csv", "question,response_id,response\nA,x,Yes\nB,y,\n", r"l.csv:3: .*'y' is missing"),
        ("l.csv", "question,response_id,response\nA,x,Yes\nB,x,No\n", r"l.csv:3: .*another text"),
        ("l.csv", "ask,say\nWho?,Orla.\n", "no header row .* question"),
        ("l.csv", "question,say\nWho?,Orla.\n", "a column named response"),
        ("l.csv", "text,intent\nhi,greet\nbye,\n", "l.csv:3: no intent"),
        ("l.csv", f"question,response\n{'a' * 10_001},b\n", "l.csv:2: 10,001 characters"),
        ("l.jsonl", '{"question": "A", "response": "B"}\n{"question": "C"}', "l.jsonl:2: "),
        ("c.plist", plist([(0, 0, 6), (1, 2, 6)]), "map row 2: aid 2 is a missing response"),
        ("c.plist", plist([(-1, 0, 6)]), "map row 1: qid -1 is a missing question"),
        ("c.plist", plistlib.dumps({"name": "other"}), "not an NPCEditor file"),
        ("c.plist", '<!DOCTYPE p [<!ENTITY a "aa">]><plist>&a;</plist>', "not an NPCEditor file"),
        ("c.plist", f"<plist>{'<array>' * 9999}{'</array>' * 9999}</plist>", "not an NPCEditor"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_with_its_row(file_of, name, content, message):
    with pytest.raises(CorpusError, match=message):
        read_links(file_of(name, content))


@given(
    st.integers(0, 600), st.integers(0, 40), st.sampled_from([b"", b"<date>", b"<key/>", b"\xff"])
)
def test_a_damaged_plist_is_read_or_refused_with_a_message(file_of, start, length, junk):
    whole = plist([(0, 0, 6)])
    try:
        assert read_links(file_of("c.plist", whole[:start] + junk + whole[start + length :])).texts
    except CorpusError as error:
        assert "c.plist" in str(error)


def test_a_response_is_the_same_in_either_unicode_form(file_of):
    links = read_links(file_of("l.csv", "question,response\nA,S\u00ed\nB,Si\u0301\n"))
    assert len(links.responses) == 1


def test_an_empty_response_marks_a_test_question_as_off_topic(file_of):
    links = read_links(file_of("l.csv", "question,response\nWho?,Orla.\nWhy?,\n"), role="test")
    assert by_wording(links) == {"Who?": ["Orla."], "Why?": []}


def test_a_corpus_gives_the_intents_of_its_roles_partition(file_of):
    rows = [("hi", "greet", "train"), ("bye", "leave", "test"), ("bye", "thank", "test")]
    lines = (json.dumps(dict(zip(("text", "intent", "partition"), r, strict=True))) for r in rows)
    links = read_links(file_of("corpus.jsonl", "\n".join(lines)), role="test")
    assert (links.texts, links.responses) == (["bye"] * 2, (Response("leave"), Response("thank")))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.csv", "question,response,Split\nWho?,Orla.,training\nWhy?,,test\n"),
        (
            "l.jsonl",
            '{"question": "Who?", "response": "Orla.", "partition": "train"}\n'
            '{"question": "Why?", "partition": "test"}',
        ),
    ],
)
def test_links_are_not_trained_on_their_test_partition(file_of, name, content):
    assert read_links(file_of(name, content)).texts == ["Who?"]


def test_a_table_of_intents_needs_no_training_partition_to_be_scored(file_of):
    path = file_of("l.csv", "text,intent,partition\nhi,greet,dev\nbye,leave,test\n")
    assert read_links(path, role="test").texts == ["bye"]


def test_written_links_read_back_with_their_unlinked_responses(file_of, tmp_path):
    links = read_links(file_of("l.csv", 'question,response\n=1+1,"Two,\nsurely"\n,Unused\n'))
    write_links(links, tmp_path / "again.csv")
    again = read_links(tmp_path / "again.csv")
    assert (by_wording(again), again.responses) == (by_wording(links), links.responses)
