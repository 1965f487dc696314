"""The record of what we wrote in a folder, so that nothing else is ever replaced.

A folder of several results keeps it in two hidden ledgers: one for what belongs in version control,
and one for what is made again in each checkout. A saved model's manifest is its own.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from slu_port.core.errors import OutputError
from slu_port.core.files import StrPath, scratch_beside, write_file, writing

RESULTS_NAME = "results.json"
MANIFEST_NAME = "manifest.json"
_LEDGER_NAME = ".slu_port.json"
_LOCAL_LEDGER_NAME = ".slu_port.local.json"
_LOCK_NAME = ".slu_port.lock"
_REMADE = (
    *("model", "subsets", "audio", "manifest.jsonl", "lm.arpa", "train.jsonl", "project.zip"),
    *(RESULTS_NAME, "report.html", _LOCAL_LEDGER_NAME, _LOCK_NAME),
)
_GIT_FILES = {
    ".gitignore": "# A port makes these again.\n" + "".join(f"/{name}\n" for name in _REMADE),
    ".gitattributes": "# Other line ends would look like someone's edits.\n* -text\n",
}

_Ledger = set[tuple[str, str]]
"""The relative path and the SHA-256 of each file that we wrote."""


class _Manifest(msgspec.Struct):
    format_version: int
    checksums: dict[str, str]


def is_ours(path: Path) -> bool:
    """Whether all that is at `path`, in a folder of results, is just as we published it."""
    return path.exists() and _entries(path.parent, [path.name]) <= _read_ledger(path.parent)


def is_output_folder(folder: Path) -> bool:
    """Whether we have published results here."""
    return (folder / _LEDGER_NAME).is_file()


def stage_git_files(staged: Path, out: Path) -> None:
    """Tell git what to keep of this folder, unless the user has such files of their own there."""
    for name, content in _GIT_FILES.items():
        if not (out / name).exists() or is_ours(out / name):
            write_file(staged / name, content)


def list_altered(folder: Path, name: str) -> list[Path]:
    """List the files that we published under this name, and that are missing or edited now."""
    ours = {entry for entry in _read_ledger(folder) if Path(entry[0]).parts[0] == name}
    paths = {path for path, _ in ours}
    return [
        folder / path for path in sorted(paths - {p for p, _ in _entries(folder, paths) & ours})
    ]


def check_output(folder: StrPath, names: Iterable[str]) -> None:
    """Refuse, before any work, if one of these files or subfolders is the user's own or was edited.

    Files that the user added to a subfolder of ours, such as a trained bot, will stay there.
    """
    root = _folder(folder)
    ledger = _read_ledger(root)
    names = set(names)
    ours = {path for path, _ in ledger if Path(path).parts[0] in names}
    others = names.difference(Path(path).parts[0] for path in ours)
    _refuse(root, {path for path, _ in _entries(root, ours | others) - ledger})
    # Files behind a link that the user made are theirs, even where they equal ours.
    subfolders = {folder for path in ours for folder in Path(path).parents[:-2]}
    _refuse(root, {each.as_posix() for each in subfolders if (root / each).is_symlink()})


def check_replaceable(folder: StrPath) -> None:
    """Refuse a path that holds anything but an earlier saved folder's files, damaged or not."""
    root = _folder(folder)
    try:
        manifest = msgspec.json.decode((root / MANIFEST_NAME).read_bytes(), type=_Manifest)
        listed = {MANIFEST_NAME, *manifest.checksums}
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        listed = set()
    files = (path for path in root.rglob("*") if not path.is_dir())
    _refuse(root, {path.relative_to(root).as_posix() for path in files} - listed)


def _folder(folder: StrPath) -> Path:
    if Path(folder).exists() and not Path(folder).is_dir():
        raise OutputError(f"{folder}: this is a file; name a folder for --out")
    return Path(folder)


def _refuse(root: Path, foreign: set[str]) -> None:
    if foreign:
        raise OutputError(
            f"{root / min(foreign)}: this file is yours, or was edited since slu-port wrote it, "
            "and it would be lost; move or delete it, or choose another --out"
        )


@contextmanager
def publishing(
    folder: StrPath, *, amend: bool = False, spare: Collection[str] = ()
) -> Iterator[Path]:
    """Yield an empty scratch folder, whose content moves into `folder` if the block succeeds.

    The rest of an earlier run's output is removed, but for the names to `spare`, or all of it if
    this only amends it.
    """
    from filelock import FileLock

    root = Path(folder)
    with writing(folder):
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / _LOCK_NAME):
            staged = scratch_beside(root / "results") / "new"
            try:
                staged.mkdir(parents=True)
                yield staged
                _move_in(staged, root, None if amend else spare)
            finally:
                shutil.rmtree(staged.parent, ignore_errors=True)


def _move_in(staged: Path, root: Path, spare: Collection[str] | None) -> None:
    names = sorted(path.name for path in staged.iterdir())
    check_output(root, names)
    earlier, written = _read_ledger(root), _entries(staged, names)
    paths = sorted(path for path, _ in written)
    _refuse(root, {path for path, _ in _entries(root, paths) - earlier})
    # While files move, either version counts as ours, so that a killed run can be repeated.
    _write_ledger(root, earlier | written)
    for path in {path for path, _ in earlier if Path(path).parts[0] in names}.difference(paths):
        (root / path).unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs((root / path).parent)
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (staged / path).replace(root / path)
    others = {Path(path).parts[0] for path, _ in earlier}.difference(names)
    stale = set() if spare is None else others.difference(spare)
    _remove_leftovers(root, earlier, stale)
    _write_ledger(root, written | {e for e in earlier if Path(e[0]).parts[0] in others - stale})


def _remove_leftovers(root: Path, earlier: _Ledger, names: Iterable[str]) -> None:
    """An earlier run's untouched output would pass for this run's."""
    for name in names:
        if _entries(root, [name]) <= earlier:
            if (root / name).is_dir():
                shutil.rmtree(root / name)
            else:
                (root / name).unlink(missing_ok=True)


def _entries(root: Path, names: Iterable[str]) -> _Ledger:
    paths = (path for name in names for path in (root / name, *(root / name).rglob("*")))
    return {
        (path.relative_to(root).as_posix(), hashlib.sha256(path.read_bytes()).hexdigest())
        for path in paths
        if path.is_file()
    }


def _read_ledger(root: Path) -> _Ledger:
    ledger: _Ledger = set()
    for name in (_LEDGER_NAME, _LOCAL_LEDGER_NAME):
        with suppress(FileNotFoundError, msgspec.DecodeError):
            ledger |= msgspec.json.decode((root / name).read_bytes(), type=_Ledger)
    return ledger


def _write_ledger(root: Path, ledger: _Ledger) -> None:
    local = {entry for entry in ledger if Path(entry[0]).parts[0] in _REMADE}
    for name, entries in ((_LOCAL_LEDGER_NAME, local), (_LEDGER_NAME, ledger - local)):
        lines = b",\n".join(map(msgspec.json.encode, sorted(entries)))
        write_file(root / name, b"[\n" + lines + b"\n]\n")
