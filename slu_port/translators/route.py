"""Back ends behind the cache and the checks: one hop, or a pivot through several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from slu_port.core.cache import fingerprint, turn
from slu_port.core.progress import track
from slu_port.core.threads import map_in_threads
from slu_port.translators import store
from slu_port.translators.checks import has_letters, is_usable
from slu_port.translators.engine import Answers, Brief, Engine, spans_only
from slu_port.translators.protocol import Marked
from slu_port.translators.transcripts import in_style_of

_REVISION = 1  # raise it when a change to what engines send or parse changes their answers


@dataclass(frozen=True)
class Hop:
    """Asks its engine for each distinct sentence once."""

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
        found = self._through_cache(wanted) if self.engine.cacheable else self._ask(wanted)
        answers.update((s, self._finished(s, found.get(s))) for s in wanted)
        return [answers[sentence] for sentence in sentences]

    def _finished(self, sentence: Marked, answer: Marked | None) -> Marked | None:
        if answer is None:
            return None
        if self.engine.adds_style:
            answer = in_style_of(sentence.text, answer)
        return answer if is_usable(sentence.text, answer.text, self.engine.name_words) else None

    def _through_cache(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        found = store.look_up(self.key, sentences)
        if missing := [sentence for sentence in sentences if sentence not in found]:
            # Routes and runs that share this hop wait here, and then find the first one's work.
            with turn(self.key):
                found |= store.look_up(self.key, missing)
                found |= self._ask([sentence for sentence in missing if sentence not in found])
        return found

    def _ask(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        batches = self.engine.batches(sentences) if sentences else []
        done = map_in_threads(self._ask_batch, batches, min(self.engine.workers, len(batches)))
        shown = track(done, self.engine.name, len(batches)) if len(batches) > 1 else done
        return {sentence: answer for found in shown for sentence, answer in found.items()}

    def _ask_batch(self, batch: Sequence[Marked]) -> dict[Marked, Marked]:
        pairs = zip(batch, self.engine.translate(batch), strict=True)
        # A server may do better next time. A local engine would only repeat its bad answer.
        found = {s: t for s, t in pairs if t and (not self.engine.online or self._finished(s, t))}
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
    def is_table(self) -> bool:
        """Whether any hop knows only the texts that it was given beforehand."""
        return any(hop.engine.is_table for hop in self.hops)

    @property
    def needs_stand_ins(self) -> bool:
        """Whether any hop is sure to spoil literals."""
        return any(hop.engine.needs_stand_ins for hop in self.hops)

    def briefed(self, brief: Brief) -> "Route":
        """The route with its first hop briefed. A glossary is not in a pivot's language."""
        first, *rest = self.hops
        engine = first.engine.briefed(brief._replace(glossary={}) if rest else brief)
        return replace(self, hops=(replace(first, engine=engine), *rest))

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """One translation for each text, or None where there is no usable one."""
        answers = self._follow([Marked(text, ()) for text in texts])
        return [answer.text if answer else None for answer in answers]

    def _follow(self, sentences: Sequence[Marked]) -> Answers:
        answers: Answers = list(sentences)
        for hop in self.hops:
            if not hop.engine.marks_unknown:
                answers = [answer and spans_only(answer) for answer in answers]
            answers = hop.translate(answers)
        return [answer and spans_only(answer) for answer in answers]


class MarkingRoute(Route):
    """A route all of whose hops carry marks."""

    def translate_marked(self, sentences: Sequence[Marked]) -> Answers:
        """One translation for each sentence, with whatever marks came back."""
        return self._follow(sentences)


def join_hops(name: str, hops: Sequence[Hop]) -> Route:
    """The translator that follows these hops in turn."""
    kind = MarkingRoute if all(hop.engine.keeps_marks for hop in hops) else Route
    return kind(name, tuple(hops))
