"""An `--out` folder of several results, in which we replace only what we wrote ourselves."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from slu_port.core.errors import OutputError
from slu_port.core.files import StrPath, write_file, writing

_LEDGER_NAME = ".slu_port.json"
_LOCK_NAME = ".slu_port.lock"

_Ledger = set[tuple[str, str]]
"""The relative path and the SHA-256 of each file that we wrote."""


def check_output(folder: StrPath, names: Iterable[str]) -> None:
    """Refuse, before any work, if one of these files or subfolders is the user's own."""
    root = Path(folder)
    if root.exists() and not root.is_dir():
        raise OutputError(f"{folder}: this is a file; name a folder for --out")
    if foreign := _entries(root, names) - _read_ledger(root):
        raise OutputError(
            f"{root / min(foreign)[0]}: slu-port did not write this file, or it was edited "
            "since, and it would be lost; move it, or choose another --out"
        )


@contextmanager
def publishing(folder: StrPath, *, amend: bool = False) -> Iterator[Path]:
    """Yield an empty scratch folder, whose content moves into `folder` if the block succeeds.

    The rest of an earlier run's output is removed, unless this only amends it.
    """
    from filelock import FileLock

    root = Path(folder)
    with writing(folder):
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / _LOCK_NAME), tempfile.TemporaryDirectory(".tmp", ".", root) as scratch:
            (staged := Path(scratch) / "new").mkdir()
            yield staged
            _move_in(staged, root, amend)


def _move_in(staged: Path, root: Path, amend: bool) -> None:
    names = sorted(path.name for path in staged.iterdir())
    check_output(root, names)
    earlier, written = _read_ledger(root), _entries(staged, names)
    # While files move, either version counts as ours, so that a killed run can be repeated.
    _write_ledger(root, earlier | written)
    for name in names:
        if (root / name).is_dir():
            (root / name).rename(staged.parent / f"old-{name}")
        (staged / name).replace(root / name)
    if amend:
        written |= {entry for entry in earlier if Path(entry[0]).parts[0] not in names}
    else:
        _remove_leftovers(root, earlier, names)
    _write_ledger(root, written)


def _remove_leftovers(root: Path, earlier: _Ledger, replaced: Iterable[str]) -> None:
    """An earlier run's untouched output would pass for this run's."""
    names = {Path(path).parts[0] for path, _ in earlier} & {path.name for path in root.iterdir()}
    for name in names.difference(replaced):
        if _entries(root, [name]) <= earlier:
            if (root / name).is_dir():
                shutil.rmtree(root / name)
            else:
                (root / name).unlink()


def _entries(root: Path, names: Iterable[str]) -> _Ledger:
    paths = (path for name in names for path in (root / name, *(root / name).rglob("*")))
    return {
        (path.relative_to(root).as_posix(), hashlib.sha256(path.read_bytes()).hexdigest())
        for path in paths
        if path.is_file()
    }


def _read_ledger(root: Path) -> _Ledger:
    try:
        return msgspec.json.decode((root / _LEDGER_NAME).read_bytes(), type=_Ledger)
    except (FileNotFoundError, msgspec.DecodeError):
        return set()


def _write_ledger(root: Path, ledger: _Ledger) -> None:
    write_file(root / _LEDGER_NAME, msgspec.json.encode(sorted(ledger)))
