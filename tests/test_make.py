import io
import shutil
import subprocess
import tarfile
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


@pytest.fixture
def make(tmp_path):
    """The project's make rules in a scratch folder, with a `slu-port` that only logs its calls."""
    for name in ("recipes", "lm"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Makefile", "pyproject.toml", "requirements.lock", "corpora/rules.mk"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "slu_port").mkdir()
    (tmp_path / "installed").touch()
    (tmp_path / "installed-neural").touch()
    (tmp_path / "port.sh").write_text(
        'echo "$@" >> calls; mkdir -p $4; cd $4; touch results.json lm.arpa'
    )

    def run(*arguments):
        fixed = ["VENV=.", "APT_INSTALL=true", "SLU_PORT=sh port.sh"]
        subprocess.run(["make", *fixed, *arguments], cwd=tmp_path, check=True)
        return (tmp_path / "calls").read_text().splitlines()

    return run


@pytest.fixture
def archive(tmp_path):
    with tarfile.open(tmp_path / "massive.tar.gz", "w:gz") as packed:
        for locale in ("fr-FR", "es-ES"):
            entry = tarfile.TarInfo(f"1.1/data/{locale}.jsonl")
            entry.size = len(locale)
            packed.addfile(entry, io.BytesIO(locale.encode()))
    return f"MASSIVE_URL={(tmp_path / 'massive.tar.gz').as_uri()}"


def test_a_recipe_fetches_its_data_and_reruns_only_after_a_change(make, archive, tmp_path):
    assert make("fr-es", archive) == ["port recipes/fr-es/recipe.toml --out out/fr-es"]
    assert (tmp_path / "corpora/massive/es-ES.jsonl").read_text() == "es-ES"
    assert (tmp_path / "lm/fr-es.arpa").exists()
    assert len(make("fr-es")) == 1
    (tmp_path / "corpora/massive/es-ES.jsonl").write_text("changed")
    assert len(make("fr-es")) == 2
    assert make("fr-es", "PORT_FLAGS=--preset paper")[2].endswith("--preset paper")


def test_each_home_run_gets_its_language_and_translator(make):
    english, spanish, korean = make("home-en", "home-es-apertium", "home-ko-none", "HOME_DIR=h")
    assert english == "train h/en.train.jsonl --out out/home/en/model --lang en"
    assert spanish == "port h/en.train.jsonl --out out/home/es-apertium --from en --to es"
    assert korean.endswith("--to ko --translator none")


def test_the_locked_versions_install_on_debian_12():
    """A release may want a later 3.11 than Debian's, which the Python that locked it hides."""
    locked = (ROOT / "requirements.lock").read_text().split()
    wanted = {
        each.name: SpecifierSet(each.metadata.get("Requires-Python", ""))
        for each in distributions()
        if f"{canonicalize_name(each.name)}=={each.version}" in locked
    }
    assert wanted
    assert [name for name, pythons in wanted.items() if "3.11.2" not in pythons] == []
