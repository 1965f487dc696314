import json
from pathlib import Path

import pytest

from slu_port.reading import check_files

CLEAN = "text,intent\nto [Pau](city),go\nto [Nice](city),go\nto [Lyon](city),go\n"


def found(*paths):
    return [(Path(finding.place).name, finding.kind) for finding in check_files(paths)]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("To Pau!,go", "conflict"),
        ("to [Metz](cty),go", "rare"),
        ("to [Metz ](city)now,go", "span"),
        ("to [Metz?](city),go", "span"),
        ("to [Met](city)z,go", "span"),
        ("to [city : Metz],go", "span"),
        ("hello,", "no-intent"),
    ],
)
def test_each_fault_is_found_with_its_line(saved, line, kind):
    assert found(saved("a.csv", CLEAN + line)) == [("a.csv:5", kind)]


def test_agreeing_duplicates_and_unspaced_scripts_are_fine(saved):
    assert found(saved("a.csv", CLEAN + "To [Pau](city).,go\n订[北京](city)的,go\n")) == []


def test_overlap_and_unseen_labels_are_found_in_either_order_of_files(saved):
    train = saved("train.csv", CLEAN)
    dev = saved("es.dev.csv", "text,intent\nTo [Nice](city)!,go\nat [six](time),go\n")
    expected = [("es.dev.csv:2", "overlap"), ("es.dev.csv:3", "unseen")]
    assert found(train, dev) == found(dev, train) == expected


def test_the_partitions_of_one_file_are_checked_against_each_other(saved):
    path = saved("a.csv", "text,split\nhello,test\nhello,train\n")
    assert found(path) == [("a.csv:2", "overlap")]


def test_check_fails_on_errors_and_prints_them_as_json(cli, saved):
    done = cli("check", saved("a.csv", CLEAN + "to Pau,go"), "--json")
    assert done.returncode == 1 and json.loads(done.stdout)["kind"] == "conflict"
    assert cli("check", saved("a.csv", CLEAN + "to [Metz](cty),go")).returncode == 0


def test_convert_reports_losses_and_spares_its_input(cli, saved, tmp_path):
    path = saved("a.csv", CLEAN + "to [LA](city:Los Angeles),go")
    done = cli("convert", path, tmp_path / "a.conll")
    assert done.returncode == 0 and "values are not kept (1 of 4" in done.stderr
    assert "LA\tB-city" in (tmp_path / "a.conll").read_text()
    assert cli("convert", path, path, "--format", "conll").returncode == 1
    assert path.read_text().startswith(CLEAN)
