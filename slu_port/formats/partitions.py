"""Choosing train, dev or test from a file that holds several."""

import logging
from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from slu_port.core.errors import CorpusError

logger = logging.getLogger(__name__)

ROLES = ("train", "dev", "test")
_OTHER_NAMES = {
    **dict.fromkeys(("valid", "validation", "val", "eval", "development"), "dev"),
    "training": "train",
    "testing": "test",
}


class _Placed(Protocol):
    @property
    def place(self) -> str: ...

    @property
    def partition(self) -> str | None: ...


Row = TypeVar("Row", bound=_Placed)


def partition_name(name: str) -> str:
    """One spelling for each partition: `Validation` gives `dev`."""
    plain = name.strip().lower()
    return _OTHER_NAMES.get(plain, plain)


def select(
    rows: Iterable[Row], name: str, partition: str | None, role: str | None
) -> Iterator[Row]:
    """The rows of `partition`, or else of `role` if the file holds several partitions."""
    wanted = partition_name(partition or role or "")
    seen: dict[str | None, str] = {}
    others: list[Row] = []
    several = False
    for row in rows:
        if row.partition not in seen:
            seen[row.partition] = partition_name(row.partition or "unnamed")
            several = len(set(seen.values())) > 1
            _check_choice(row, seen, wanted, several)
        if not wanted or row.partition is None or seen[row.partition] == wanted:
            yield row
        elif not (partition or several):
            others.append(row)
    if several and (odd := sorted(set(seen.values()) - {*ROLES, wanted})):
        logger.warning("%s: the rows of partition %s are not used", name, ", ".join(odd))
    if seen and wanted and None not in seen and wanted not in seen.values():
        if partition or several:
            raise CorpusError(
                f"{name}: no {wanted} partition, only {_listed(seen)}; choose one of those"
            )
        yield from others


def _check_choice(row: _Placed, seen: dict[str | None, str], wanted: str, several: bool) -> None:
    if several and None in seen:
        raise CorpusError(
            f"{row.place}: some rows name a partition and some do not; name one on every row"
        )
    if several and not wanted:
        raise CorpusError(
            f"{row.place}: this file holds several partitions, among them {_listed(seen)}; "
            "choose one with --partition"
        )


def _listed(seen: dict[str | None, str]) -> str:
    return " and ".join(sorted(set(seen.values())))
