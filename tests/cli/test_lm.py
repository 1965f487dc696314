import pytest


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "hotel.txt").write_text(
        "quiero una suite\nquiero dos noches\nuna noche más\n", "utf-8"
    )
    (tmp_path / "junk.txt").write_text("the weather is fine\n" * 9)
    (tmp_path / "dev.txt").write_text("Quiero una noche gratis.\n")
    return tmp_path


def test_with_dev_the_model_is_built_from_the_best_subset(cli, folder):
    options = ["--lang", "es", "--dev", "dev.txt", "--out", "lm.arpa"]
    done = cli("lm", "junk.txt", "hotel.txt", *options, cwd=folder)
    assert "junk.txt + hotel.txt" in done.stdout
    assert "search chose hotel.txt\n" in done.stderr
    written = (folder / "lm.arpa").read_text("utf-8")
    assert "quiero una suite" in written
    assert "the weather" not in written


def test_the_output_never_replaces_an_input(cli, folder):
    done = cli("lm", "junk.txt", "--lang", "es", "--out", folder / "junk.txt", cwd=folder)
    assert done.returncode and "would be lost" in done.stderr
    assert (folder / "junk.txt").read_text().startswith("the weather")
