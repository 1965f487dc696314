"""The field `slots`, in which a reference gives values by label, and no places in its text."""

from collections.abc import Iterable

from slu_port.core.utterance import ROLE_MARK, Slot
from slu_port.formats.table import TableRow

_Value = str | int | float | bool | None
_Given = dict[str, _Value | list[_Value | list[_Value]]]


def read_slots(cell: object, place: str, *, list_is_choice: bool) -> tuple[Slot, ...] | None:
    """Read an object such as `{"city#from": "Lyon", "topping": [["ham"], ["egg", "eggs"]]}`.

    Each inner list is one slot, which any of its values fills. A plain list is one such choice in
    a corpus. In a speech manifest it is a slot for each value, as released manifests mean it.
    """
    given = TableRow({"slots": cell}, place).parsed("slots", _Given)
    if given is None:
        return None
    slots = []
    for name, value in given.items():
        label, _, role = name.partition(ROLE_MARK)
        items = value if isinstance(value, list) else [value]
        choices = [item if isinstance(item, list) else [item] for item in items]
        if list_is_choice and not any(isinstance(item, list) for item in items):
            choices = [[each for choice in choices for each in choice]]
        slots += [Slot(label, texts, role or None) for texts in map(_to_texts, choices) if texts]
    return tuple(slots)


def _to_texts(values: Iterable[_Value]) -> tuple[str, ...]:
    return tuple(filter(None, (str(value).strip() for value in values if value is not None)))
