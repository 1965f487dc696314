from msgspec.structs import replace

from slu_port.transfer.agreement import reconcile
from tests.transfer.fakes import Marking, corpus_of, drop_reasons, port, shown


def ports(line, *replies):
    corpus = corpus_of(line)
    return {
        str(n): port(corpus, Marking({corpus[0].text: reply}), method="markers")
        for n, reply in enumerate(replies)
    }


def test_a_span_is_moved_to_the_words_that_the_others_agree_on():
    given = ports("fly to [Oslo](city)", "[vuele](0) a Oslo", "ve a [Oslo](0)", "vuela a [Oslo](0)")
    result = reconcile(given)
    assert shown(result["0"].rows) == ["vuele a [Oslo](city)"]
    assert result["0"].counts.by_reason["span moved by agreement"].repaired == 1
    assert result["1"] == given["1"]


def test_other_wording_is_left_alone():
    given = ports("a [car](thing)", "el [automóvil](0)", "un [coche](0)", "un [coche](0)")
    assert reconcile(given) == given


def test_a_sentence_about_something_else_is_dropped():
    good = "quiero dos noches en un hotel tranquilo"
    result = reconcile(ports("two nights", "gracias por ver este vídeo", good, good + " ya"))
    assert drop_reasons(result["0"]) == ["unlike the other translations"]
    assert shown(result["1"].rows) == [good]


def test_a_doubtful_span_that_shares_nothing_with_a_sure_one_is_dropped():
    given = ports("a [car](thing)", "[quiero](0) un auto", "un [coche](0)")
    assert reconcile(given) == given
    (outcome,) = given["0"].outcomes
    doubtful = replace(outcome, versions=(replace(outcome.versions[0], trust=0.2),))
    result = reconcile(given | {"0": replace(given["0"], outcomes=(doubtful,))})
    assert result["0"].counts.by_label["thing"].dropped == 1
