"""The one rule that keeps training, dev and test apart, so that no figure flatters."""

import hashlib
import logging
import unicodedata
from collections.abc import Iterable, Sequence

import regex

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance

# Emoji count, and so do a number's own marks. The dot that folding leaves of a Turkish İ does not.
_NOT_SAID = regex.compile(r"(?!(?<!\p{L})[-.,]\d)[^\p{L}\p{N}\p{M}\p{So}]|(?<=i)\u0307")


def _wording(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold().replace("ı", "i")
    return _NOT_SAID.sub("", folded) or text


def wording_key(text: str) -> str:
    """The same for texts that repeat each other. A saved folder keeps it in place of the text."""
    return hashlib.blake2b(_wording(text).encode(), digest_size=8).hexdigest()


class HeldOut:
    """The texts of dev and test sets. `text in held_out` ignores case, punctuation and spacing."""

    def __init__(self, *sets: Iterable[str]) -> None:
        self._wordings = {_wording(text) for texts in sets for text in texts}

    def __contains__(self, text: str) -> bool:
        return bool(self._wordings) and _wording(text) in self._wordings

    def kept(self, texts: Sequence[str], name: str) -> tuple[list[int], str | None]:
        """The positions of the training texts that repeat none, and a note that counts the rest."""
        kept = [position for position, text in enumerate(texts) if text not in self]
        if len(kept) == len(texts):
            return kept, None
        return kept, (
            f"{len(texts) - len(kept):,} of the {len(texts):,} rows of {name} repeat a dev or "
            "test row, and are left out of training."
        )

    def drop_repeats(self, corpus: Corpus, name: str) -> Corpus:
        """Drop the rows that repeat one of these texts, and tell the user how many."""
        kept, note = self.kept(corpus.texts, name)
        if note:
            logging.getLogger(__name__).warning(note)
        return corpus.only(kept)


def check_apart(dev: Iterable[str], test: Sequence[str]) -> None:
    """Refuse a test set that is mostly the dev set. A few rows are in both by chance."""
    tuned_on = HeldOut(dev)
    check_few_repeats(
        [text in tuned_on for text in test],
        "are in the dev set, which makes every choice",
        "give separate sets, or leave one out",
    )


def check_few_repeats(repeats: Sequence[bool], cause: str, remedy: str) -> None:
    """Refuse a test set if most of its rows are repeats, for then it is no test set."""
    if 2 * sum(repeats) > len(repeats):
        raise CorpusError(
            f"{sum(repeats):,} of the {len(repeats):,} test rows {cause}, "
            f"so the test figures would be too high; {remedy}"
        )


def check_same_labels(train: Iterable[Utterance], held_out: Corpus) -> None:
    """Refuse a dev set that mostly has other labels or intents, which would mistune a model."""
    rows = list(train)
    for noun, names in (("labels", list_labels), ("intents", list_intents)):
        known, used = set(names(rows)), names(held_out)
        unknown = [name for name in used if name not in known]
        if known and 2 * len(unknown) > len(used):
            raise CorpusError(
                f"{held_out.place(0)}: most {noun} here, such as {unknown[0]}, are not the "
                f"corpus's ({', '.join(sorted(known)[:8])}); give them the same names"
            )


def list_labels(rows: Iterable[Utterance]) -> list[str]:
    """List the label of every span, or of every slot."""
    return [each.label for row in rows for each in row.spans or row.slots or ()]


def list_intents(rows: Iterable[Utterance]) -> list[str]:
    """List the intent of every row that has one."""
    return [row.intent for row in rows if row.intent is not None]
