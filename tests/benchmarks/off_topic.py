"""What a saved model or character flags as off topic.

The form answers and general-knowledge questions are model-written, in English, Spanish and German.
"""

import json
import random
from pathlib import Path
from statistics import fmean

import typer

from slu_port import load_model
from slu_port.core.manifest import saved_kind
from slu_port.models.neural.encoder import keeping_states
from slu_port.qa.character import Character
from slu_port.qa.settings import CHARACTER
from slu_port.reading import read_texts


def main(model: Path, files: list[Path], sample: int = 300):
    """Print the flagged share of a sample of each of FILES, and of the bundled texts."""
    is_character = saved_kind(model) == CHARACTER
    judge = Character.load(model) if is_character else load_model(model)
    sets = {path.name: read_texts(path, role="dev") for path in files}
    bundled = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    for name in ("form answers", "general knowledge"):
        sets[name] = bundled[name].get(judge.language, [])
    sets["the same, as speech gives it"] = [each.strip("¿?") for each in sets["general knowledge"]]
    for name, texts in sets.items():
        chosen = random.Random(0).sample(list(texts), min(sample, len(texts)))
        with keeping_states():
            answers = judge.ask(chosen, keep=True) if is_character else judge.parse(chosen)
        if answers:
            print(f"{name}: {fmean(each.off_topic for each in answers):.1%} of {len(answers)}")


if __name__ == "__main__":
    typer.run(main)
