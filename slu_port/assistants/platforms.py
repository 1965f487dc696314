"""Recognising which platform a path is from, and opening it as a project."""

import re
from importlib import import_module
from pathlib import Path

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.listing import Entry
from slu_port.assistants.project import Project
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.formats.source import Contents, Source

PLATFORMS = {
    "rasa": "rasa:Rasa",
    "dialogflow-es": "dialogflow:DialogflowES",
    "dialogflow-cx": "dialogflow:DialogflowCX",
    "lex": "lex:Lex",
    "alexa": "alexa:Alexa",
    "clu": "clu:CLU",
}
# A file that only this platform has. The first group is the project's own folder.
_BY_FILE = {
    "rasa": r"((?:(?!data/)[^/]+/)??)(domain(/.*)?\.ya?ml|data/(.*/)?nlu\.(ya?ml|md|json))",
    "dialogflow-cx": r"((?:[^/]+/)?)intents/[^/]+/trainingPhrases/[^/]+\.json",
    "dialogflow-es": r"((?:[^/]+/)?)intents/[^/]+_usersays_[^/]+\.json",
    "lex": r"((?:[^/]+/)??)([^/]+/)?BotLocales/[^/]+/BotLocale\.json",
}
_BY_KEY = {"alexa": r'"languageModel"\s*:', "clu": r'"projectFileVersion"\s*:'}
_LOCALE_FILE = r"(.*/)?[a-z]{2}-[A-Z]{2}\.json"


def platform_of(path: Path) -> str | None:
    """The platform of a folder, a zip or a JSON file. A lone Rasa file is only a corpus."""
    found = _recognised(path)
    return found[0] if found else None


def open_project(path: StrPath, source: str, target: str) -> Project | None:
    """A project to port, with its faults found now. None for any other corpus."""
    if found := _recognised(Path(path)) or _rasa_file_with_responses(Path(path)):
        project = _adapter(found[0])(found[1], source, target)
        project.rehearse()
        return project
    return None


def read(source: Source) -> Contents:
    """A project's utterances and value lists, in its default language."""
    if found := _recognised(source.path):
        return _adapter(found[0])(found[1]).contents
    raise CorpusError(f"{source.name}: not an export of any of {', '.join(PLATFORMS)}; check it")


def _adapter(platform: str) -> type[Project]:
    module, name = PLATFORMS[platform].split(":")
    return getattr(import_module(f"slu_port.assistants.{module}"), name)


def _recognised(path: Path) -> tuple[str, ProjectFiles] | None:
    if not (path.is_dir() or (path.is_file() and path.suffix.lower() in (".zip", ".json"))):
        return None
    files = ProjectFiles.of(path)
    tops = {name.partition("/")[0] for name in files.contents}
    if len(tops) == 1 and path.suffix.lower() == ".zip" and not tops & {*files.contents, "data"}:
        files = files.under(f"{tops.pop()}/")  # a zip of a folder
    found = {
        match[1]: platform
        for platform, pattern in reversed(_BY_FILE.items())
        for match in files.named(pattern)
    }
    if len(found) > 1 and "" not in found:
        raise CorpusError(f"{path}: holds several projects ({', '.join(sorted(found))}); name one")
    if found:
        return found[min(found)], files.under(min(found))
    for match in files.named(rf"(?i:[^/]+\.json)|{_LOCALE_FILE}"):
        text = files.skimmed(match[0])
        for platform, key in _BY_KEY.items():
            if re.search(key, text):
                return platform, files
    if path.suffix.lower() != ".json" and _has_rasa_data(files):
        return "rasa", files
    zips = files.named(r"(?i)[^/]+\.zip")
    if path.is_dir() and len(zips) == 1 and (zipped := _recognised(path / zips[0][0])):
        beside = [Entry(f"../{entry.name}") for entry in files.entries if entry.name != zips[0][0]]
        return zipped[0], ProjectFiles(zipped[1].root, [*zipped[1].entries, *beside])
    return None


def _has_rasa_data(files: ProjectFiles) -> bool:
    from slu_port.formats.corpora.rasa.reader import training_files

    return any(training_files(files))


def _rasa_file_with_responses(path: Path) -> tuple[str, ProjectFiles] | None:
    if path.is_file() and path.suffix.lower() in (".yml", ".yaml"):
        from slu_port.formats.corpora.rasa.reader import has_section

        files = ProjectFiles.of(path)
        if has_section(files.text(path.name), "responses"):
            return "rasa", files
    return None
