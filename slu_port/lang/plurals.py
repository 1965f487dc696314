"""ICU messages, such as `{n, plural, one {a lamp} other {# lamps}}`, in another language.

The words around a choice often agree with it. So each branch is translated as the whole message,
with an example of its numbers in the place of `#`, and the new message has the choice outermost.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import regex

Say = Callable[[str], str | None]

_CHOICE = regex.compile(
    r"""\{\s*(?P<name>[\w.-]+)\s*,\s*(?P<kind>plural|selectordinal|select)\s*,
    (?:\s*offset:\s*(?P<offset>\d{1,3}))?
    (?:\s*(?P<key>=\d{1,9}|[\w-]+)\s*(?P<branch>(?&braces)))++\s*\}
    (?(DEFINE)(?P<braces>\{(?:[^{}]++|(?&braces))*+\}))""",
    regex.VERBOSE,
)
_MOST_CHOICES = 3  # the branches of each multiply those of the others
_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
# Translators spell small numbers out, so the examples are larger wherever a category allows.
_EXAMPLES = (*range(21, 200), *range(1, 21), 0)


class _Branch(NamedTuple):
    """A branch of the new message: its key, the source's words, and the number to show in them."""

    key: str
    words: str
    number: int | None = None
    is_for_one_number: bool = True


def has_choice(text: str) -> bool:
    """Whether a text has a plural, an ordinal or a select."""
    return _CHOICE.search(text) is not None


def flatten_choices(text: str) -> str:
    """Write each choice as a plain placeholder, followed by the words of all its branches."""
    return _CHOICE.sub(
        lambda it: " ".join([f"{{{it['name']}}}", *map(flatten_choices, _read(it).values())]), text
    )


def find_placeholders(pattern: str, text: str) -> list[str]:
    """Find the distinct parts of a response that its platform fills in."""
    return list(dict.fromkeys(match[0] for match in re.finditer(pattern, flatten_choices(text))))


def list_wordings(text: str, source: str, target: str) -> list[str]:
    """List the plain texts that `reword_choices` needs translated."""
    found: dict[str, str] = {}
    reword_choices(text, source, target, lambda plain: found.setdefault(plain, plain))
    return list(found)


def reword_choices(text: str, source: str, target: str, say: Say) -> str | None:
    """Translate a message by `say`, with the target's plural categories. None if a part fails."""

    def reword(text: str, depth: int, in_plural: bool) -> str | None:
        if not (choice := _CHOICE.search(text)):
            said = say(text)
            return _quote(said, in_plural) if said and depth else said
        if depth == _MOST_CHOICES:
            return None
        before, after, branches = text[: choice.start()], text[choice.end() :], []
        for key, words, number, is_for_one in _plan(choice, text, source, target):
            shown = words if number is None else _put_number(words, number)
            said = reword(before + shown + after, depth + 1, in_plural or number is not None)
            if said and shown != words:
                # Inside another plural, `#` would be that one's number.
                mark = f"{{{choice['name']}}}" if has_choice(said) else "#"
                said, count = re.subn(rf"(?<![\d=]){number}(?!\d)", mark, said)
                said = said if count or is_for_one else None
            if said is None:
                return None
            branches.append(f"{key} {{{said}}}")
        offset = f" offset:{choice['offset']}" if choice["offset"] else ""
        return f"{{{choice['name']}, {choice['kind']},{offset} {' '.join(branches)}}}"

    return reword(text, 0, False)


def _read(choice: regex.Match[str]) -> dict[str, str]:
    pairs = zip(choice.captures("key"), choice.captures("branch"), strict=True)
    return {key: branch[1:-1] for key, branch in pairs}


def _put_number(words: str, number: int) -> str:
    """Put the number for each `#`, but not for those of a plural within."""
    inner = [it.span() for it in _CHOICE.finditer(words) if it["kind"] != "select"]

    def fill(mark: re.Match[str]) -> str:
        return mark[0] if any(start < mark.start() < end for start, end in inner) else str(number)

    return re.sub("(?<!')#|#(?!')", fill, words).replace("'#'", "#")


def _quote(text: str, in_plural: bool) -> str:
    """Keep an apostrophe from quoting what follows, and a `#` from being read as the number."""
    text = re.sub(r"'(?=[{#\d]|$)", "’", text)
    return text.replace("#", "'#'") if in_plural else text


def _plan(choice: regex.Match[str], text: str, source: str, target: str) -> Iterator[_Branch]:
    """Give a select's own branches or, for numbers, the exact ones and the target's categories."""
    from slu_port.lang.spelled import open_locale

    branches, offset = _read(choice), int(choice["offset"] or 0)
    if choice["kind"] == "select":
        yield from (_Branch(*item) for item in branches.items())
        return
    exact = {int(key[1:]) - offset: key for key in branches if key[0] == "="}
    yield from (_Branch(key, branches[key], number) for number, key in exact.items())
    rule = "plural_form" if choice["kind"] == "plural" else "ordinal_form"
    old, new = (getattr(open_locale(language), rule) for language in (source, target))
    written = set(map(int, re.findall(r"(?<![\d=])\d{1,3}(?!\d)", text)))
    examples = [n for n in sorted(_EXAMPLES, key=written.__contains__) if n not in exact]
    for category in (each for each in _CATEGORIES if each in {*new.tags, "other"}):
        # A category of fractions or millions is worded as a large number is.
        numbers = [n for n in examples if new(n) == category] or examples
        words = [_pick(branches, old(n)) for n in numbers]
        # French `one` is also for 0, of which "a lamp" would be untrue.
        while "#" not in words[0] and len(set(words)) > 1 and numbers is not examples:
            yield _Branch(f"={numbers[0] + offset}", words.pop(0), numbers.pop(0))
        yield _Branch(category, words[0], numbers[0], is_for_one_number=len(numbers) == 1)


def _pick(branches: Mapping[str, str], category: str) -> str:
    return branches.get(category, branches.get("other", ""))
