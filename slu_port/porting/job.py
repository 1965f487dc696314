"""A recipe made ready: its settings resolved, its data read and its translators opened."""

import logging
from dataclasses import dataclass, field

from slu_port.core.extras import require
from slu_port.formats.partitions import repeats_of_dev
from slu_port.porting.inputs import Inputs, read_inputs
from slu_port.porting.recipe import AnyRecipe
from slu_port.porting.settings import PortSettings, resolve_settings
from slu_port.porting.translated_input import TranslatedInput
from slu_port.translators.protocol import Translator
from slu_port.translators.registry import open_translators

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """What every stage of a port works from."""

    recipe: AnyRecipe
    settings: PortSettings
    inputs: Inputs
    translators: list[Translator]
    back_translator: Translator | None
    notes: list[str] = field(default_factory=list)
    """What the user should know about this run; stages add to it."""

    def note(self, message: str) -> None:
        """Say something now, and again in the results."""
        logger.info("%s", message)
        self.notes.append(message)


def prepare(recipe: AnyRecipe) -> Job:
    """Find every problem that can be found without translating anything."""
    settings = resolve_settings(recipe)
    if "two-level" in settings.models:
        require("pynini", purpose="The two-level model (--model crf does without)")
    if "neural" in settings.models:
        require("torch", "transformers", "onnx", purpose="The neural model", extra="neural")
    inputs = read_inputs(recipe)
    translators = open_translators(recipe.translators, recipe.source, recipe.target)
    back_translator = None
    if TranslatedInput.kind in settings.models:
        named = [recipe.back_translator] if recipe.back_translator else []
        back_translator = open_translators(named, recipe.target, recipe.source)[0]
    job = Job(recipe, settings, inputs, translators, back_translator)
    if recipe.models is None and "two-level" not in settings.models:
        job.note("The two-level model was left out: it needs pynini, which conda-forge has.")
    if repeats := repeats_of_dev([r.text for r in inputs.dev], [r.text for r in inputs.test]):
        job.note(
            f"{len(repeats):,} of the {len(inputs.test):,} test rows are in dev, which makes every "
            "choice, so the test figures are too high. Give separate rows as --test."
        )
    return job
