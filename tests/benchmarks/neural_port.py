"""A whole neural port beside release 0.2.0's, and a second port after ten rows were edited.

python -m tests.benchmarks.neural_port MASSIVE_FOLDER ROWS

Times are CPU seconds on one thread, translators included. Each release starts with an empty cache,
but with its encoder downloaded and converted. The old release comes from this repository's history.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.cache import PRETRAINED
from slu_port.formats.registry import write_corpus
from slu_port.models.neural.encoder import open_encoder
from tests.benchmarks.inputs import FR_ES_ROUTES, massive
from tests.benchmarks.timing import Ratio

RELEASE = "90111a3"
ROOT = Path(__file__).parents[2]
SMALL, EDITED = 3_000, 10


def run(massive_dir: Path, rows: int, scratch: Path) -> list[Ratio]:
    train = list(massive(massive_dir, "fr-FR", "train", rows))
    write_corpus(train, scratch / "train.jsonl")
    write_corpus(massive(massive_dir, "es-ES", "dev", min(2_033, rows // 5)), scratch / "dev.jsonl")
    (released := scratch / "released").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "slu_port"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
    old, _ = port(released, scratch, "old")
    open_encoder()
    (scratch / "new-cache").mkdir()
    (scratch / "new-cache" / PRETRAINED.name).symlink_to(PRETRAINED.path)
    first, gigabytes = port(ROOT, scratch, "new")
    train[:EDITED] = [replace(row, text=f"{row.text} merci") for row in train[:EDITED]]
    write_corpus(train, scratch / "train.jsonl")
    second, _ = port(ROOT, scratch, "new")
    target, note = 3 if rows <= SMALL else 2, f"CPU seconds; {gigabytes:.1f} GB at most"
    return [
        Ratio("Neural port", "CLI", "release 0.2.0", first, old, target, note),
        Ratio("Neural port, ten rows edited", "CLI", "the first port", second, first, 2),
    ]


def port(code, scratch, name):
    """Its CPU seconds, and its peak memory in gigabytes."""
    command = [sys.executable, "-m", "slu_port", "port", "train.jsonl", "--from=fr", "--to=es"]
    command += ["--dev=dev.jsonl", "--model=neural", "--jobs=1", f"--out={name}"]
    command += [f"--translator={route}" for route in FR_ES_ROUTES]
    own = {"PYTHONPATH": code, "SLU_PORT_CACHE": scratch / f"{name}-cache", "OMP_NUM_THREADS": "1"}
    process = subprocess.Popen(command, stdout=sys.stderr, cwd=scratch, env=os.environ | own)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"the {name} port failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(*run(Path(sys.argv[1]).resolve(), int(sys.argv[2]), Path(temporary)), sep="\n")
