import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.encoders import TINY_ENCODER, tiny_encoder  # noqa: F401

os.environ["SLU_PORT_ENCODER"] = str(TINY_ENCODER)  # no test downloads a model
os.environ["SLU_PORT_NEURAL_TRANSLATOR"] = "none"

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    """Fixtures of wider scope must not touch the user's own cache either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLU_PORT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SLU_PORT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def cli():
    """Runs the real command, and gives back the finished process."""

    def run(*arguments, stdin="", cwd=None):
        command = [sys.executable, "-m", "slu_port", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def saved(tmp_path):
    """Writes a file under the test's folder, and gives back its path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save
