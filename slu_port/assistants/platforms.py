"""The platforms by name, and finding which of them a path is a project of."""

from importlib import import_module
from pathlib import Path

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.project import Project
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.folders import FolderEntry

ADAPTERS = [
    "slu_port.assistants.alexa:Alexa",
    "slu_port.assistants.clu:CLU",
    "slu_port.assistants.lex:Lex",
    "slu_port.assistants.dialogflow:DialogflowES",
    "slu_port.assistants.dialogflow:DialogflowCX",
    "slu_port.assistants.rasa:Rasa",
]
"""Each platform's `Project` class. To add a platform, add its line here."""


def open_project(path: StrPath, source: str, target: str) -> Project | None:
    """Open a project to port, and refuse it now if it is malformed. None for any other corpus."""
    if project := find_project(Path(path), source, target):
        project.check()
    return project


def find_project(path: Path, source: str | None = None, target: str = "") -> Project | None:
    """The project in a folder, a zip or one file, not yet read. None if no platform knows it."""
    found = _recognise(path)
    return found[0](found[1], source, target) if found else None


def load_adapters() -> list[type[Project]]:
    """Import every platform's class."""
    names = (line.split(":") for line in ADAPTERS)
    return [getattr(import_module(module), name) for module, name in names]


def _recognise(path: Path) -> tuple[type[Project], ProjectFiles] | None:
    """Go by the names of files, then by what they hold, then look into a folder's only zip."""
    if not (path.is_dir() or path.is_file()):
        return None
    files, adapters = ProjectFiles.of(path), load_adapters()
    by_folder = {
        match[1]: adapter
        for adapter in adapters
        for match in files.find_matches(adapter.marker)
        if not files.is_one_file
    }
    if len(by_folder) > 1 and "" not in by_folder:
        folders = ", ".join(sorted(by_folder))
        raise CorpusError(f"{path}: holds several projects ({folders}); name one")
    if by_folder:
        return by_folder[min(by_folder)], files.under(min(by_folder))
    for adapter in adapters:
        if adapter.recognises(files):
            return adapter, files
    zips = files.find_names(r"(?i)[^/]+\.zip")
    if path.is_dir() and len(zips) == 1 and (zipped := _recognise(path / zips[0])):
        adapter, inside = zipped
        beside = [FolderEntry(f"../{e.name}") for e in files.entries if e.name != zips[0]]
        return adapter, ProjectFiles(inside.root, [*inside.entries, *beside])
    return None
