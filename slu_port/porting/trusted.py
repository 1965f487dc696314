"""The versions that a careful person would export: trusted, and in no other intent's way."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from slu_port.assistants.project import wording
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions

MIN_TRUST = 0.5
_FEW_EXAMPLES = 15  # below this, a second wording of each teaches more than its errors cost
_MIN_EXAMPLES = 2  # Rasa leaves out an intent with fewer

Form = Callable[[Utterance], str | None]


class Chosen(NamedTuple):
    """A version to export. A speaker's rewrite has no source."""

    source: Utterance | None
    version: Version


class Choice(NamedTuple):
    """What is exported, in the source's order, and why the other source rows have no version."""

    chosen: list[Chosen]
    left_out: Counter[str]


class _Candidate(NamedTuple):
    number: int
    version: Version
    form: str

    @property
    def intent(self) -> str | None:
        return self.version.row.intent


def choose(
    versions: Sequence[Versions],
    rewrites: Iterable[Utterance] = (),
    present: Iterable[Utterance] = (),
    form: Form = wording,
) -> Choice:
    """People's rows, and each other row's most trusted version that clashes with no intent.

    An intent or a label that would then be empty gets the best that there is, or at worst its
    source rows. `present` are rows that the project has already, and that new ones must avoid.
    """
    groups = [*versions, *(Versions(None, (Version(row, "rewrite", 1.0),)) for row in rewrites)]
    ranked = [_ranked(number, group, form) for number, group in enumerate(groups)]
    chooser = _Chooser(groups, ranked, present, form)
    for candidates in ranked:
        chooser.take_trusted(candidates)
    chooser.fill_gaps()
    chosen = sorted(chooser.taken.values(), key=lambda candidate: candidate.number)
    # Rows of one form, such as a sample's fillings, are one example.
    keys = [(row.intent, form(row) or row.text) if (row := g.source) else None for g in groups]
    covered = {None, *(keys[candidate.number] for candidate in chosen)}
    left = {key: number for number, key in enumerate(keys) if key not in covered}
    reasons = Counter(chooser.reason(groups[number], ranked[number]) for number in left.values())
    return Choice([Chosen(groups[c.number].source, c.version) for c in chosen], reasons)


def _ranked(number: int, group: Versions, form: Form) -> list[_Candidate]:
    """A person's word on a row replaces every translator's."""
    versions = [version for version in group.targets if not version.translator] or group.targets
    best_first = sorted(versions, key=lambda version: -version.trust)
    return [_Candidate(number, v, key) for v in best_first if (key := form(v.row)) is not None]


def _is_trusted(version: Version) -> bool:
    return not version.translator or version.trust >= MIN_TRUST


class _Chooser:
    """A wording that several intents claim goes to the one with the best support for it."""

    def __init__(
        self,
        groups: Sequence[Versions],
        ranked: Sequence[Sequence[_Candidate]],
        present: Iterable[Utterance],
        form: Form,
    ) -> None:
        self.groups, self.ranked, self.form = groups, ranked, form
        self.taken: dict[tuple[str | None, str], _Candidate] = {}
        self.counts: Counter[str | None] = Counter()
        self.sources = {(g.source.intent, wording(g.source)) for g in groups if g.source}
        self.sizes = Counter(intent for intent, _ in self.sources)
        support: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
        for candidate in (each for candidates in ranked for each in candidates):
            version = candidate.version
            weight = version.trust if _is_trusted(version) else version.trust / 1e3
            support[candidate.form][candidate.intent] += weight if version.translator else 1e6
        self.owners = {key: max(by, key=by.__getitem__) for key, by in support.items()}
        self.fixed = {key: row.intent for row in present if (key := form(row))}
        self.owners |= self.fixed

    def clashes(self, candidate: _Candidate) -> bool:
        """A clash that the source had too may be meant, as with Dialogflow's contexts."""
        owner, source = self.owners[candidate.form], self.groups[candidate.number].source
        is_old = source is not None and (owner, wording(source)) in self.sources
        return owner != candidate.intent and not is_old

    def take(self, candidate: _Candidate) -> None:
        if self.taken.setdefault((candidate.intent, candidate.form), candidate) is candidate:
            self.counts[candidate.intent] += 1

    def take_trusted(self, candidates: Sequence[_Candidate]) -> None:
        fit = [each for each in candidates if _is_trusted(each.version) and not self.clashes(each)]
        wanted = 2 if fit and self.sizes[fit[0].intent] < _FEW_EXAMPLES else 1
        forms = list(dict.fromkeys(each.form for each in fit))[:wanted]
        for each in fit:
            if each.form in forms or not each.version.translator:
                self.take(each)

    def fill_gaps(self) -> None:
        labels = {span.label for each in self.taken.values() for span in each.version.row.spans}
        rest = sorted((c for each in self.ranked for c in each), key=lambda c: -c.version.trust)
        for candidate in rest:
            key, own = (candidate.intent, candidate.form), _labels(candidate.version.row)
            if not self.clashes(candidate):
                if own - labels:
                    self.counts[candidate.intent] -= self.taken.pop(key, None) is not None
                if own - labels or self.counts[candidate.intent] < _MIN_EXAMPLES:
                    self.take(candidate)
                    labels |= own
        for candidate in rest:
            self._take_from_rival(candidate)
        self._take_sources()

    def _take_from_rival(self, candidate: _Candidate) -> None:
        owner = self.owners[candidate.form]
        held = self.taken.get((owner, candidate.form))
        can_spare = not held or (held.version.translator and self.counts[owner] > _MIN_EXAMPLES)
        if not self.counts[candidate.intent] and can_spare and candidate.form not in self.fixed:
            self.counts[owner] -= self.taken.pop((owner, candidate.form), None) is not None
            self.owners[candidate.form] = candidate.intent
            self.take(candidate)

    def _take_sources(self) -> None:
        labels = {span.label for each in self.taken.values() for span in each.version.row.spans}
        served = {intent for intent, count in self.counts.items() if count} | {*self.fixed.values()}
        for number, group in enumerate(self.groups):
            if (row := group.source) and (key := self.form(row)):
                candidate = _Candidate(number, Version(row, "untranslated", 0.0), key)
                is_short = row.intent not in served and self.counts[row.intent] < _MIN_EXAMPLES
                self.owners.setdefault(key, row.intent)
                if (is_short or _labels(row) - labels) and not self.clashes(candidate):
                    self.take(candidate)
                    labels |= _labels(row)

    def reason(self, group: Versions, candidates: Sequence[_Candidate]) -> str:
        """Why none of a row's versions was taken."""
        if not candidates:
            return (
                "against the platform's rules" if group.targets else "not translated, or rejected"
            )
        if any((each.intent, each.form) in self.taken for each in candidates):
            return "translated as another example was"
        trusted = any(_is_trusted(each.version) for each in candidates)
        return "clashing with another intent" if trusted else "doubtful"


def _labels(row: Utterance) -> set[str]:
    return {span.label for span in row.spans}
