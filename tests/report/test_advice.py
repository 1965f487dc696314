import shlex

from msgspec.structs import replace

from slu_port.report.advice import list_cautions, list_next_steps

AGAIN = ["slu-port", "port", "my nlu.yml", "--from", "fr", "--to", "es", "--out", "hotel"]


def commands(run):
    return [shlex.split(step.command) for step in list_next_steps(run)]


def test_the_gravest_caution_comes_first(run):
    dev_only = replace(run.chosen, test=None)
    run = replace(run, chosen=dev_only, warnings=("lost",), missed={"neural": "no network"})
    assert [(caution.grave, caution.text[-10:]) for caution in list_cautions(run)] == [
        (True, "e choices."),
        (True, "no network"),
        (False, "lost"),
    ]


def test_without_dev_the_next_step_is_the_dev_sheet(unmeasured_run):
    assert commands(unmeasured_run) == [
        [*AGAIN, "--dev", "hotel/dev.xlsx"],
        ["slu-port", "serve", "hotel/model"],
    ]


def test_without_test_the_next_step_is_a_test_set(run):
    run = replace(run, chosen=replace(run.chosen, test=None))
    assert commands(run)[0] == [*AGAIN, "--test", "test.jsonl"]


def test_a_folders_name_stays_one_word_of_a_command(unmeasured_run):
    out = "l'Or; $(echo x)"
    [again, _] = commands(replace(unmeasured_run, command=("nlu.yml", "--out", out)))
    assert again[2:] == ["nlu.yml", "--out", out, "--dev", f"{out}/dev.xlsx"]


def test_a_missed_model_is_a_step_only_if_something_can_be_done(run):
    for reason, is_step in {"no torch; install it": True, "it does not know oc": False}.items():
        step = list_next_steps(replace(run, missed={"neural": reason}))[0]
        assert ("neural" in step.text) is is_step


def test_changes_to_the_source_are_reviewed_first(run):
    [step, _] = list_next_steps(replace(run, review=replace(run.review, new=2, changed=1)))
    assert "2 new and 1 changed rows" in step.text
    assert "hotel/review.2.xlsx" in step.text


def test_a_weak_label_is_named_with_the_way_to_mend_it(run):
    scores = run.chosen.dev
    labels = scores.labels | {"date": replace(scores.labels["date"], references=5)}
    run = replace(run, chosen=replace(run.chosen, dev=replace(scores, labels=labels)))
    review, label = list_next_steps(run)
    assert "label is date, with an F1 of 0%" in review.text
    assert label.command == "slu-port suggest hotel/model logs.txt --out more.xlsx"
