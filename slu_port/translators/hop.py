"""One back end between two languages: each distinct sentence is asked for once, ever."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from slu_port.core.cache_folder import fingerprint
from slu_port.translators import store
from slu_port.translators.checks import has_letters, is_usable
from slu_port.translators.engine import Answers, Engine
from slu_port.translators.protocol import Marked
from slu_port.translators.transcripts import in_style_of

_REVISION = 1  # raise it when a change to what engines send or parse changes their answers
_locks: dict[str, threading.Lock] = {}


@dataclass(frozen=True)
class Hop:
    """An engine behind the cache and the checks."""

    engine: Engine
    source: str
    target: str

    @property
    def key(self) -> str:
        """What the cache files this hop's translations under."""
        return fingerprint(
            _REVISION, self.engine.name, self.engine.version, self.source, self.target
        )[:24]

    def translate(self, sentences: Sequence[Marked | None]) -> Answers:
        """One usable translation or None for each sentence."""
        distinct = [sentence for sentence in dict.fromkeys(sentences) if sentence is not None]
        wanted = [sentence for sentence in distinct if has_letters(sentence.text)]
        answers: dict[Marked | None, Marked | None] = {s: s for s in distinct}
        # Routes that share this hop wait here, and then find the first one's work in the cache.
        with _locks.setdefault(self.key, threading.Lock()):
            found = self._through_cache(wanted) if self.engine.cacheable else self._ask(wanted)
        for sentence in wanted:
            answer = found.get(sentence)
            if answer and self.engine.adds_style:
                answer = in_style_of(sentence.text, answer)
            answers[sentence] = answer if answer and self._is_usable(sentence, answer) else None
        return [answers.get(sentence) for sentence in sentences]

    def _is_usable(self, sentence: Marked, answer: Marked) -> bool:
        return is_usable(sentence.text, answer.text, self.engine.name_words)

    def _through_cache(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        found = store.look_up(self.key, sentences)
        if missing := [sentence for sentence in sentences if sentence not in found]:
            self._ask(missing)
            found |= store.look_up(self.key, missing)
        return found

    def _ask(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        batches = self.engine.batches(sentences)
        return {s: t for batch in self._run(batches) for s, t in batch.items()}

    def _run(self, batches):
        if self.engine.workers == 1:
            return list(map(self._ask_batch, batches))
        with ThreadPoolExecutor(self.engine.workers) as pool:
            return list(pool.map(self._ask_batch, batches))

    def _ask_batch(self, batch: Sequence[Marked]) -> dict[Marked, Marked]:
        pairs = zip(batch, self.engine.translate(batch), strict=True)
        # A server may do better next time. A local engine would only repeat its bad answer.
        found = {s: t for s, t in pairs if t and (not self.engine.online or self._is_usable(s, t))}
        if self.engine.cacheable:
            store.keep(self.key, found)
        return found
