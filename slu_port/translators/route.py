"""Engines behind the cache and the checks: one hop, or a pivot through several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from slu_port.core.cache import fingerprint, turn
from slu_port.core.progress import track
from slu_port.core.threads import map_in_threads
from slu_port.translators import store
from slu_port.translators.checks import has_letters, is_usable, match_style
from slu_port.translators.engine import Answers, Brief, Engine, drop_unknown_marks
from slu_port.translators.protocol import Marked

_REVISION = 1  # raise it when a change to what engines send or parse changes their answers


@dataclass(frozen=True)
class Hop:
    """An engine and its two languages. The engine is asked for each distinct sentence once."""

    engine: Engine
    source: str
    target: str

    @cached_property
    def key(self) -> str:
        """What the cache files this hop's translations under."""
        engine = self.engine
        return fingerprint(_REVISION, engine.name, engine.version, self.source, self.target)[:24]

    def translate(self, sentences: Sequence[Marked | None]) -> Answers:
        """One usable translation or None for each sentence."""
        answers: dict[Marked | None, Marked | None] = {s: s for s in sentences}
        wanted = [sentence for sentence in answers if sentence and has_letters(sentence.text)]
        found = self._ask_through_cache(wanted) if self.engine.cacheable else self._ask(wanted)
        answers.update((s, self._finish(s, found.get(s))) for s in wanted)
        return [answers[sentence] for sentence in sentences]

    def _finish(self, sentence: Marked, answer: Marked | None) -> Marked | None:
        """The answer in its source's style, or None if it is unusable."""
        if answer is None:
            return None
        if self.engine.adds_style:
            answer = match_style(sentence.text, answer)
        return answer if is_usable(sentence.text, answer.text, self.engine.name_words) else None

    def _ask_through_cache(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        found = store.look_up(self.key, sentences)
        if missing := [sentence for sentence in sentences if sentence not in found]:
            # Routes and runs that share this hop wait here, and then find the first one's work.
            with turn(self.key):
                found |= store.look_up(self.key, missing)
                found |= self._ask([sentence for sentence in missing if sentence not in found])
        return found

    def _ask(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        batches = self.engine.make_batches(sentences) if sentences else []
        done = map_in_threads(self._ask_batch, batches, min(self.engine.workers, len(batches)))
        shown = track(done, self.engine.name, len(batches)) if len(batches) > 1 else done
        return {sentence: answer for found in shown for sentence, answer in found.items()}

    def _ask_batch(self, batch: Sequence[Marked]) -> dict[Marked, Marked]:
        pairs = zip(batch, self.engine.translate(batch), strict=True)
        # A server may do better next time. A local engine would only repeat its bad answer.
        found = {s: t for s, t in pairs if t and (not self.engine.online or self._finish(s, t))}
        if self.engine.cacheable:
            store.keep(self.key, found)
        return found


@dataclass(frozen=True)
class Route:
    """A `Translator` whose hops are cached one by one, so that routes share them."""

    name: str
    hops: tuple[Hop, ...]

    @property
    def version(self) -> str:
        """Changes whenever any hop's translations may."""
        return fingerprint([hop.key for hop in self.hops])[:16]

    @property
    def online(self) -> bool:
        """Whether any hop sends text to a server."""
        return any(hop.engine.online for hop in self.hops)

    @property
    def keeps_marks(self) -> bool:
        """Whether every hop carries marks."""
        return all(hop.engine.keeps_marks for hop in self.hops)

    @property
    def is_table(self) -> bool:
        """Whether any hop knows only the texts that it was given beforehand."""
        return any(hop.engine.is_table for hop in self.hops)

    @property
    def needs_stand_ins(self) -> bool:
        """Whether any hop is sure to spoil literals."""
        return any(hop.engine.needs_stand_ins for hop in self.hops)

    def with_brief(self, brief: Brief) -> "Route":
        """The route with its first hop briefed. A glossary is not in a pivot's language."""
        first, *rest = self.hops
        engine = first.engine.with_brief(brief._replace(glossary={}) if rest else brief)
        return replace(self, hops=(replace(first, engine=engine), *rest))

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """One translation for each text, or None where there is no usable one."""
        answers = self.translate_marked([Marked(text, ()) for text in texts])
        return [answer.text if answer else None for answer in answers]

    def translate_marked(self, sentences: Sequence[Marked]) -> Answers:
        """One translation for each sentence, with whatever marks came back."""
        answers: Answers = list(sentences)
        for hop in self.hops:
            if not hop.engine.marks_unknown:
                answers = [answer and drop_unknown_marks(answer) for answer in answers]
            answers = hop.translate(answers)
        return [answer and drop_unknown_marks(answer) for answer in answers]
