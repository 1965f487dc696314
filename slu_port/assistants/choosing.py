"""Choosing the examples that an assistant gets: trusted, and in no other intent's way."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from slu_port.assistants.project import to_wording
from slu_port.core.rows import SURELY_WRONG, Group, Origin, Row, group_rows
from slu_port.core.utterance import Utterance

MIN_TRUST = 0.5
_FEW_EXAMPLES = 15  # below this, a second wording of each teaches more than its errors cost
_MIN_EXAMPLES = 2  # Rasa leaves out an intent with fewer

Form = Callable[[Utterance], str | None]


class Choice(NamedTuple):
    """What is exported, in the source's order, and why the other source rows have no row.

    A source row is among them where nothing in the new language could serve.
    """

    rows: list[Row]
    left_out: Counter[str]


class _Candidate(NamedTuple):
    """A row, with the position of its group and its form on the platform."""

    number: int
    row: Row
    form: str

    @property
    def intent(self) -> str | None:
        return self.row.utterance.intent


def choose_examples(
    rows: Sequence[Row], present: Iterable[Utterance] = (), form: Form = to_wording
) -> Choice:
    """Choose people's rows, and each source's most trusted row that clashes with no intent.

    An intent or a label that would then be empty gets the best that there is, or at worst its
    source rows. `present` are rows that the project has already, and that new ones must avoid.
    """
    groups = group_rows(rows)
    ranked = [_rank(number, group, form) for number, group in enumerate(groups)]
    chooser = _Chooser(groups, ranked, present, form)
    for candidates in ranked:
        chooser.take_trusted(candidates)
    chooser.fill_gaps()
    chooser.take_sources(row for row in rows if row.origin == Origin.SOURCE)
    chosen = sorted(chooser.taken.values(), key=lambda candidate: candidate.number)
    # Rows of one form, such as a sample's fillings, are one example.
    keys = [(row.intent, form(row) or row.text) if (row := g.source) else None for g in groups]
    covered = {None, *(keys[candidate.number] for candidate in chosen)}
    left = {key: number for number, key in enumerate(keys) if key not in covered}
    reasons = Counter(chooser.explain_loss(groups[n], ranked[n]) for n in left.values())
    return Choice([candidate.row for candidate in chosen], reasons)


def _rank(number: int, group: Group, form: Form) -> list[_Candidate]:
    best_first = sorted(filter(_is_usable, group.rows), key=lambda row: -row.trust)
    return [
        _Candidate(number, v, key) for v in best_first if (key := form(v.utterance)) is not None
    ]


def _is_usable(row: Row) -> bool:
    return row.trust >= SURELY_WRONG


def _is_trusted(row: Row) -> bool:
    return not row.is_translation or row.trust >= MIN_TRUST


class _Chooser:
    """Collects the examples. A wording that several intents claim goes to the best supported."""

    def __init__(
        self,
        groups: Sequence[Group],
        ranked: Sequence[Sequence[_Candidate]],
        present: Iterable[Utterance],
        form: Form,
    ) -> None:
        self.groups, self.ranked, self.form = groups, ranked, form
        self.taken: dict[tuple[str | None, str], _Candidate] = {}
        self.counts: Counter[str | None] = Counter()
        self.sources = {(g.source.intent, to_wording(g.source)) for g in groups if g.source}
        self.sizes = Counter(intent for intent, _ in self.sources)
        support: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
        for candidate in (each for candidates in ranked for each in candidates):
            row = candidate.row
            weight = row.trust if _is_trusted(row) else row.trust / 1e3
            support[candidate.form][candidate.intent] += weight if row.is_translation else 1e6
        self.owners = {key: max(by, key=by.__getitem__) for key, by in support.items()}
        self.fixed = {key: row.intent for row in present if (key := form(row))}
        self.owners |= self.fixed

    def clashes(self, candidate: _Candidate) -> bool:
        """Whether another intent owns its form. A clash that the source had too may be meant."""
        owner, source = self.owners[candidate.form], self.groups[candidate.number].source
        is_old = source is not None and (owner, to_wording(source)) in self.sources
        return owner != candidate.intent and not is_old

    def take(self, candidate: _Candidate) -> None:
        if self.taken.setdefault((candidate.intent, candidate.form), candidate) is candidate:
            self.counts[candidate.intent] += 1

    def take_trusted(self, candidates: Sequence[_Candidate]) -> None:
        fit = [each for each in candidates if _is_trusted(each.row) and not self.clashes(each)]
        wanted = 2 if fit and self.sizes[fit[0].intent] < _FEW_EXAMPLES else 1
        forms = list(dict.fromkeys(each.form for each in fit))[:wanted]
        for each in fit:
            if each.form in forms or not each.row.is_translation:
                self.take(each)

    def fill_gaps(self) -> None:
        """Take doubtful rows for the intents and labels that have too few trusted ones."""
        labels = {span.label for each in self.taken.values() for span in each.row.utterance.spans}
        rest = sorted((c for each in self.ranked for c in each), key=lambda c: -c.row.trust)
        for candidate in rest:
            key, own = (candidate.intent, candidate.form), _collect_labels(candidate.row.utterance)
            if not self.clashes(candidate):
                if own - labels:
                    self.counts[candidate.intent] -= self.taken.pop(key, None) is not None
                if own - labels or self.counts[candidate.intent] < _MIN_EXAMPLES:
                    self.take(candidate)
                    labels |= own
        for candidate in rest:
            self._take_from_rival(candidate)

    def _take_from_rival(self, candidate: _Candidate) -> None:
        owner = self.owners[candidate.form]
        held = self.taken.get((owner, candidate.form))
        can_spare = not held or (held.row.is_translation and self.counts[owner] > _MIN_EXAMPLES)
        if not self.counts[candidate.intent] and can_spare and candidate.form not in self.fixed:
            self.counts[owner] -= self.taken.pop((owner, candidate.form), None) is not None
            self.owners[candidate.form] = candidate.intent
            self.take(candidate)

    def take_sources(self, sources: Iterable[Row]) -> None:
        """Keep source rows for each intent and label that would otherwise have no example."""
        numbers = {group.source: number for number, group in enumerate(self.groups)}
        labels = {span.label for each in self.taken.values() for span in each.row.utterance.spans}
        served = {intent for intent, count in self.counts.items() if count} | {*self.fixed.values()}
        for source in sources:
            if key := self.form(row := source.utterance):
                candidate = _Candidate(numbers[row], source, key)
                is_short = row.intent not in served and self.counts[row.intent] < _MIN_EXAMPLES
                self.owners.setdefault(key, row.intent)
                if (is_short or _collect_labels(row) - labels) and not self.clashes(candidate):
                    self.take(candidate)
                    labels |= _collect_labels(row)

    def explain_loss(self, group: Group, candidates: Sequence[_Candidate]) -> str:
        """Say why none of a source's rows was taken."""
        if group.rows and not any(map(_is_usable, group.rows)):
            return "doubtful"
        if not candidates:
            return "against the platform's rules" if group.rows else "not translated, or rejected"
        if any((each.intent, each.form) in self.taken for each in candidates):
            return "translated as another example was"
        trusted = any(_is_trusted(each.row) for each in candidates)
        return "clashing with another intent" if trusted else "doubtful"


def _collect_labels(row: Utterance) -> set[str]:
    return {span.label for span in row.spans}
