"""ICU messages, such as `{n, plural, one {a lamp} other {# lamps}}`, in another language.

The words around a choice often agree with it. So each branch is translated as the whole message,
with an example of its numbers in the place of `#`, and the new message has the choice outermost.
"""

import re
from collections import Counter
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
_MOST_EXACT = 2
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
    """Write each choice as plain placeholders, followed by the words of all its branches.

    A select has a placeholder for each of its keys. A choice that ICU would refuse stays as it is.
    """

    def flatten(choice: regex.Match[str]) -> str:
        name, branches, is_select = choice["name"], _read(choice), choice["kind"] == "select"
        named = {key for key in branches if key[0] != "="}
        if "other" not in named or not (is_select or named <= {*_CATEGORIES}):
            return choice[0]
        keys = [f"{{{name}, select, {key}}}" for key in branches] if is_select else [f"{{{name}}}"]
        return " ".join([*keys, *map(flatten_choices, branches.values())])

    return _CHOICE.sub(flatten, text)


def find_placeholder_fault(pattern: str, text: str, translation: str) -> str | None:
    """Say how a translation's placeholders, which have this pattern, differ from its source's."""
    wanted, found = (
        dict.fromkeys(match[0] for match in re.finditer(pattern, flatten_choices(each)))
        for each in (text, translation)
    )
    lost, invented = (
        [name for name in a if name not in b] for a, b in ((wanted, found), (found, wanted))
    )
    problems = [f"lacks {', '.join(lost)}"] * bool(lost)
    problems += [f"has {', '.join(invented)}, which the source has not"] * bool(invented)
    is_broken = len({each.count("{") - each.count("}") for each in (text, translation)}) > 1
    return " and ".join(problems) or ("has a brace too many or too few" if is_broken else None)


def list_wordings(text: str, source: str, target: str) -> list[str]:
    """List the plain texts that `reword_choices` needs translated."""
    found: dict[str, str] = {}
    reword_choices(text, source, target, lambda plain: found.setdefault(plain, plain))
    return list(found)


def reword_choices(text: str, source: str, target: str, say: Say) -> str | None:
    """Translate a message by `say`, with the target's plural categories. None if a part fails."""

    def reword(text: str, depth: int, in_plural: bool) -> str | None:
        if not (choice := _CHOICE.search(text)):
            said = say(text) if text.strip() else text
            return _quote(said, in_plural) if said and depth else said
        if depth == _MOST_CHOICES:
            return None
        before, after, branches = text[: choice.start()], text[choice.end() :], []
        # A number that stands in the text already could not be told from the example.
        written = set(map(int, re.findall(r"(?<![\d=])\d{1,3}(?!\d)", text)))
        own = "\0" if choice["offset"] else f"{{{choice['name']}}}"
        for key, words, number, is_for_one in _plan(choice, written, source, target):
            shown = plain = before + words + after
            if number is not None:
                shown = (before + _put_number(words, number) + after).replace(own, str(number))
            said = reword(shown, depth + 1, in_plural or number is not None)
            if said and shown != plain:
                # Inside another plural, `#` would be that one's number.
                mark = f"{{{choice['name']}}}" if has_choice(said) else "#"
                marked, count = re.subn(rf"(?<![\d=]){number}(?!\d)", mark, said)
                said = marked if count and number not in written else said if is_for_one else None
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


def _plan(
    choice: regex.Match[str], written: set[int], source: str, target: str
) -> Iterator[_Branch]:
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
    examples = [n for n in sorted(_EXAMPLES, key=written.__contains__) if n not in exact]
    for category in (each for each in _CATEGORIES if each in {*new.tags, "other"}):
        own = {n: _pick(branches, old(n)) for n in examples if new(n) == category}
        # A category of fractions or millions is worded as a large number is.
        wordings = own or {examples[0]: _pick(branches, old(examples[0]))}
        counts = Counter(wordings.values())
        usual = max(counts, key=lambda w: (counts[w], "#" in w or w == branches.get("other")))
        # French `one` is also for 0, so "a lamp" needs a branch of its own.
        for number, words in wordings.items():
            if number <= _MOST_EXACT and words != usual and "#" not in words:
                yield _Branch(f"={number + offset}", words, number)
        number = next(n for n, words in wordings.items() if words == usual)
        yield _Branch(category, usual, number, is_for_one_number=len(own) == 1)


def _pick(branches: Mapping[str, str], category: str) -> str:
    return branches.get(category, branches.get("other", ""))
