"""Which of the platforms' built-in types are quantities."""

import re
from collections.abc import Iterable

from slu_port.core.corpus import NO_QUANTITY

_PREFIX = re.compile(r"(sys\.|AMAZON\.|snips/|duckling/|Quantity\.|(?=DateTime$))(.+)")
_KINDS = {
    **dict.fromkeys(("number", "numberinteger", "cardinal", "ordinal", "percentage"), "number"),
    **dict.fromkeys(("unitcurrency", "amountofmoney", "currency"), "amount"),
    **dict.fromkeys(("date", "time", "datetime"), "time"),
    "duration": "duration",
}


def find_kinds(types: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Give the kind of each label that has a built-in type, such as `sys.number`.

    Other built-in types, such as `sys.zip-code`, are no quantities, however they look.
    """
    found = ((label, _PREFIX.fullmatch(name)) for label, name in types)
    return {
        label: _KINDS.get(re.sub(r"[-_]", "", name[2].lower()), NO_QUANTITY)
        for label, name in found
        if name
    }
