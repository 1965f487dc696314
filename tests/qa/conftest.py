from pathlib import Path

import pytest

from slu_port.qa.reading import read_links

CHARACTER = Path(__file__).parents[2] / "corpora" / "character"


@pytest.fixture(scope="session")
def keeper():
    """The bundled character's files, by name: `keeper("en.train")`."""
    return lambda name: read_links(CHARACTER / f"{name}.csv", role=name.partition(".")[2])


@pytest.fixture
def file_of(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
