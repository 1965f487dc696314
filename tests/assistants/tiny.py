"""A seventh platform. A bot is `tiny.json`, with a name, examples and a reply for each intent."""

from slu_port.assistants.project import Project
from slu_port.assistants.template import Template
from slu_port.core.utterance import Utterance
from slu_port.formats.source import Contents, FileRow


class Tiny(Project):
    platform, title = "tiny", "Tiny"
    marker = r"((?:[^/]+/)?)tiny\.json"

    def read(self) -> Contents:
        rows = (row for intent in self.files.read_json("tiny.json") for row in _rows(intent))
        return Contents(FileRow(row, self.files.place("tiny.json")) for row in rows)

    def lay_out(self, template: Template) -> None:
        intents = self.files.read_placed_json("tiny.json")
        for intent in intents:
            examples = template.examples(_rows(intent))
            intent["examples"] = examples.then(lambda rows: [row.text for row in rows])
            intent["reply"] = template.response(intent["name"], intent["reply"])
        template.add_json(f"tiny.{self.target}.json", intents, like="tiny.json")


def _rows(intent: dict) -> list[Utterance]:
    return [Utterance(text=text, intent=intent["name"]) for text in intent["examples"]]
