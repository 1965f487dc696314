"""Finding each reference's hypothesis: by id, or by order where either side has no ids."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance

_BATCH_SIZE = 500
_REMEDY = "give exactly one hypothesis for each reference"


class Named(NamedTuple):
    """Rows to be read once, and what messages call them."""

    name: str
    rows: Iterable[Utterance]


class Batch(NamedTuple):
    """Some references, and each system's hypotheses for them."""

    references: list[Utterance]
    hypotheses: list[list[Utterance]]


def paired_batches(references: Named, systems: Sequence[Named]) -> Iterator[Batch]:
    """Read everything in step. Only ids, and rows that come out of order, are kept in memory."""
    rows = iter(references.rows)
    ids = _ReferenceIds(references.name)
    readers = [_Hypotheses(system, references.name) for system in systems]
    while batch := list(islice(rows, _BATCH_SIZE)):
        wanted = ids.of(batch)
        yield Batch(batch, [reader.take(wanted) for reader in readers])
    if not ids.count:
        raise CorpusError(f"{references.name}: no utterances to score against; name a corpus")
    for reader in readers:
        reader.finish(ids.seen)


def pairs(
    references: Iterable[Utterance], hypotheses: Iterable[Utterance]
) -> Iterator[tuple[Utterance, Utterance]]:
    """Each reference with its hypothesis, in the references' order."""
    for batch in paired_batches(Named("references", references), [Named("hypotheses", hypotheses)]):
        yield from zip(batch.references, batch.hypotheses[0], strict=True)


def _ids(rows: Sequence[Utterance]) -> list[str | None]:
    """As text, because a spreadsheet gives "7" where JSON gave 7."""
    return [None if row.id is None else str(row.id) for row in rows]


class _ReferenceIds:
    """Checks that the references' ids are distinct, and that all have one or none has."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.seen: set[str | None] = set()
        self.count = 0

    def of(self, batch: Sequence[Utterance]) -> list[str | None]:
        ids = _ids(batch)
        earlier = self.seen.intersection(ids)
        self.seen.update(ids)
        self.count += len(ids)
        if None in self.seen:
            if len(self.seen) > 1:
                raise _some_ids(self._name)
        elif len(self.seen) < self.count:
            repeated = Counter([*ids, *earlier]).most_common(1)[0][0]
            raise _repeated(self._name, repeated)
        return ids


class _Hypotheses:
    """One system's rows, handed out in the references' order."""

    def __init__(self, system: Named, references_name: str) -> None:
        self._name, self._references_name = system.name, references_name
        self._rows = iter(system.rows)
        self._early: dict[str | None, Utterance] = {}
        self._by_id: bool | None = None
        self._count = 0

    def take(self, wanted: list[str | None]) -> list[Utterance]:
        rows = list(islice(self._rows, len(wanted)))
        self._count += len(rows)
        ids = _ids(rows)
        if self._by_id is None:
            self._by_id = wanted[0] is not None and any(ids)
        if not self._by_id:
            return self._by_order(rows, wanted)
        if ids == wanted and not self._early:
            return rows
        for row in rows:
            self._keep(row)
        return [self._find(row_id) for row_id in wanted]

    def finish(self, reference_ids: set[str | None]) -> None:
        extra = next(iter(self._early.values()), None) or next(self._rows, None)
        if extra is None:
            return
        if not self._by_id:
            raise CorpusError(
                f"{self._name}: more rows than the {self._count:,} of "
                f"{self._references_name}; {_REMEDY}"
            )
        if str(extra.id) in reference_ids:
            raise _repeated(self._name, extra.id)
        raise CorpusError(
            f"{self._name}: the id {extra.id!r} is not in {self._references_name}; {_REMEDY}"
        )

    def _by_order(self, rows: list[Utterance], wanted: list[str | None]) -> list[Utterance]:
        if len(rows) < len(wanted):
            raise CorpusError(
                f"{self._name}: ends after {self._count:,} rows, and "
                f"{self._references_name} has more; {_REMEDY}"
            )
        if wanted[0] is not None and any(row.id is not None for row in rows):
            raise _some_ids(self._name)
        return rows

    def _keep(self, row: Utterance) -> None:
        if row.id is None:
            raise _some_ids(self._name)
        if str(row.id) in self._early:
            raise _repeated(self._name, row.id)
        self._early[str(row.id)] = row

    def _find(self, row_id: str | None) -> Utterance:
        while row_id not in self._early:
            row = next(self._rows, None)
            if row is None:
                raise CorpusError(
                    f"{self._name}: no row has the id {row_id!r} of "
                    f"{self._references_name}; {_REMEDY}"
                )
            self._keep(row)
        return self._early.pop(row_id)


def _repeated(name: str, row_id: object) -> CorpusError:
    return CorpusError(f"{name}: the id {row_id!r} is repeated; give each row its own id")


def _some_ids(name: str) -> CorpusError:
    return CorpusError(f"{name}: only some rows have an id; give every row one, or none")
