"""How labels are carried across, and what becomes of each label's values."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.errors import SettingsError

if TYPE_CHECKING:
    from slu_port.translators.shield.rules import Shield

Method = Literal["auto", "segments", "markers", "projection"]


class TransferSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """How labels cross. Values are translated unless their label is in `keep` or `replace`."""

    method: Method = "auto"
    """`auto` picks for each translator, and falls back for each utterance."""
    keep: tuple[str, ...] = ()
    """Labels whose values stay as written, such as song titles."""
    replace: dict[str, tuple[str, ...]] = {}
    """For each of these labels, the local values that take the place of the source's."""
    keep_words: tuple[str, ...] = ()
    """Words and phrases that are never translated, labelled or not."""
    glossary: dict[str, str] = {}
    """Terms, and the translation that each must get."""
    sample: Annotated[int, msgspec.Meta(ge=0)] = 3_000
    """The most examples that a port gives a slow translator, or 0 for all."""
    embeddings: bool = True
    """Whether the multilingual encoder may be used to place spans, and elsewhere in a port."""

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            names = ", ".join(get_args(Method))
            raise SettingsError(f"{self.method!r} is not a transfer method; choose from {names}")
        for label, values in self.replace.items():
            if label in self.keep:
                raise SettingsError(f"the label {label} is both kept and replaced; choose one")
            if not values or not all(value.strip() for value in values):
                raise SettingsError(
                    f"the list of local values for {label} is empty or has an empty value; "
                    "give one value a line"
                )

    @classmethod
    def paper(cls) -> "TransferSettings":
        """The settings of García et al., who translate every segment on its own."""
        return cls(method="segments", sample=0)

    @property
    def verbatim(self) -> frozenset[str]:
        """The labels whose values need no translation of their own."""
        return frozenset((*self.keep, *self.replace))

    def learn_shield(
        self, corpus: Corpus, source: str, target: str, also: Iterable[str] = ()
    ) -> "Shield":
        """Learn what must cross unchanged, from the corpus and from the texts in `also`."""
        from slu_port.translators.shield.rules import Shield

        rows, lists = [*corpus, *also], corpus.resources
        return Shield.learn(rows, source, target, self.keep_words, self.glossary, lists)

    def check_labels(self, corpus: Corpus) -> None:
        """Refuse a policy for a label that the corpus lacks, which is usually a typing error."""
        labels = {span.label for row in corpus for span in row.spans} | {*corpus.resources.lookups}
        if unknown := self.verbatim - labels:
            raise SettingsError(
                f"cannot keep or replace the values of {min(unknown)}: the corpus has no such "
                f"label; its labels are {', '.join(sorted(labels)) or 'none'}"
            )
