"""Responses, which people will read: who translates them, and which translations are fit to show.

A row with a `fault` is not shown to users. If it still has its use, a reviewer gets it as a draft.
"""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, get_args

from msgspec.structs import replace

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath, read_text
from slu_port.core.rows import Row, Use
from slu_port.core.threads import map_in_threads
from slu_port.core.utterance import Utterance
from slu_port.lang.figures import carry_figures, has_doubtful_figure, keeps_figures, list_figures
from slu_port.lang.identifying import is_in_another_language
from slu_port.lang.names import WORD, is_inside_a_sentence
from slu_port.lang.plurals import (
    find_placeholder_fault,
    flatten_choices,
    has_choice,
    list_wordings,
    reword_choices,
)
from slu_port.lang.punctuation import lacks_opening_marks, punctuate, split_sentences, unwrap
from slu_port.lang.words import has_negation
from slu_port.transfer.outcomes import make_blank
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Formality, Grade, ResponseBrief
from slu_port.translators.file import translate_covered
from slu_port.translators.shield.literals import blank_literals
from slu_port.translators.shield.translator import Shielded

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoder, WordVectors

_log = logging.getLogger(__name__)

_MOST_TRUST = {Grade.TABLE: 1.0, Grade.SERVICE: 0.95, Grade.NEURAL: 0.9, Grade.RULES: 0.8}
_TRUST_WITH_A_FAULT = 0.4
# LaBSE's cosines at which a translation is as likely wrong as right. 1% of the translations that
# people made for Tatoeba fall under the first. The second is for a rule-based translator alone:
# it goes word by word, so a word that is like none on the other side has the wrong sense.
_EVEN_SENTENCE = _EVEN_WORD = 0.7
_LEAST_TELLING_LETTERS = 4
_MOST_STYLE_CHARS = 50_000
_FILLER = "X"
_WHOLE_WORD = re.compile(r"(?<![\w'’])\w++(?!['’]\w)")  # the `wasn` of `wasn't` is none


_Pair = tuple[str, str]


class _Reply(NamedTuple):
    """A response's translation, and the texts and translations that it was put together from."""

    text: str
    parts: Sequence[_Pair]
    keeps_figures: bool


class _Doubt(NamedTuple):
    """The odds that a sentence is wrong, and any reason not to show it."""

    odds: float
    fault: str | None


def read_brief(formality: Formality | None, style: StrPath | None) -> ResponseBrief:
    """Check the user's wishes for the responses, and read their style guide."""
    if formality not in (None, *get_args(Formality)):
        raise SettingsError(f"{formality!r} is not a formality; choose formal or informal")
    guide = read_text(style).strip() if style else ""
    if style and not 0 < len(guide) <= _MOST_STYLE_CHARS:
        raise SettingsError(
            f"{style}: a style guide goes with every request; give it 1 to "
            f"{_MOST_STYLE_CHARS:,} characters of plain text"
        )
    return ResponseBrief(formality, guide)


def choose_responders(translators: Sequence[Shielded], brief: ResponseBrief) -> list[Shielded]:
    """Choose who is asked for responses: every table, and the machines of the best kinds.

    A rule-based one is asked only if there is no other, and a chain of them never. If any follows
    the wishes in the brief, those that do not are left out, so that one voice speaks throughout.
    """
    machines = [each for each in translators if not each.is_table]
    wishes = {name for name in ("formality", "style") if getattr(brief, name)}
    most = max((len(wishes.intersection(each.route.heeds)) for each in machines), default=0)
    machines = [each for each in machines if len(wishes.intersection(each.route.heeds)) == most]
    fluent = [each for each in machines if each.route.grade < Grade.RULES]
    chosen = fluent or [each for each in machines if each.route.grade == Grade.RULES]
    return [each for each in translators if each.is_table or each in chosen]


def list_cautions(translators: Sequence[Shielded], brief: ResponseBrief) -> list[str]:
    """Say what these translators cannot do for the responses."""
    responders = choose_responders(translators, brief)
    heeded = {name for each in responders for name in each.route.heeds}
    takers = {"formality": "deepl and llm: do", "style": "llm: does"}
    cautions = [
        f"--{name} has no effect, as none of these translators takes it; {who}."
        for name, who in takers.items()
        if getattr(brief, name) and name not in heeded
    ]
    remedy = "Have a speaker review them, or name a better --translator."
    if not responders:
        cautions.append(
            "The responses are not translated, since a chain of rule-based translators writes "
            f"nothing that users should read. {remedy}"
        )
    elif any(each.route.grade == Grade.RULES for each in responders):
        cautions.append(f"A rule-based translator words responses, and those read badly. {remedy}")
    return cautions


CHECK_FIGURES = "Check the notation of numbers, and the order of day and month, in these responses"


def needs_figure_check(draft: Row | None, source: str) -> bool:
    """Whether a response's translation has a figure whose reading nobody has confirmed."""
    if not (draft and draft.is_translation):
        return False
    text = blank_literals(flatten_choices(draft.original.text))
    return has_doubtful_figure(text, (source, draft.language))


@dataclass(frozen=True)
class Responding:
    """How one assistant's responses are translated. `placeholder` is its platform's pattern.

    The brief has a context for each response.
    """

    source: str
    target: str
    brief: ResponseBrief
    placeholder: str
    encoder: "Encoder | None" = None

    def translate(self, sources: Sequence[Row], translators: Sequence[Shielded]) -> list[Row]:
        """Make rows, with trust and faults. A kind is asked only where the better ones failed."""
        responders, rows = choose_responders(translators, self.brief), list[Row]()
        sources = [row for row in sources if row.text.strip() not in self.brief.approved]
        for grade in sorted({each.route.grade for each in responders}):
            done = {row.source for row in rows if not row.fault}
            if waiting := [row for row in sources if row.source not in done]:
                equals = [each for each in responders if each.route.grade == grade]
                rows += chain(
                    *map_in_threads(partial(self._make_rows, waiting), equals, len(equals))
                )
        return rows

    def _make_rows(self, sources: Sequence[Row], translator: Shielded) -> list[Row]:
        replies = self._ask([row.text.strip() for row in sources], translator)
        pairs = {text: self._pair_sentences(reply.parts) for text, reply in replies.items()}
        doubts = self._doubt([*dict.fromkeys(chain(*pairs.values()))], translator)
        rows = []
        for source in sources:
            if (text := source.text.strip()) not in replies:
                continue
            reply, own = replies[text], [doubts[pair] for pair in pairs[text]]
            row = make_blank(source, translator, self.target)
            fault = self._check(text, reply, translator.route.grade)
            fault = fault or next((doubt.fault for doubt in own if doubt.fault), None)
            if problem := find_placeholder_fault(self.placeholder, text, reply.text):
                row, fault = replace(row, use=Use.NONE), f"it {problem}"
            if fault and translator.is_table:
                _log.warning('%s: "%s" is not used: %s', translator.name, reply.text, fault)
            trust = _MOST_TRUST[translator.route.grade] / (
                1 + max((doubt.odds for doubt in own), default=0)
            )
            trust = round(trust * (_TRUST_WITH_A_FAULT if fault else 1), 3)
            said = Utterance(text=source.text.replace(text, reply.text))
            rows.append(replace(row, utterance=said, trust=trust, fault=fault))
        return rows

    def _check(self, text: str, reply: _Reply, grade: Grade) -> str | None:
        """Find a fault of the translation as a whole."""
        limit = self.brief.contexts[text].max_chars
        if not reply.keeps_figures:
            return "a number, currency, time or date was changed"
        if limit and any(len(part) > limit for _, part in reply.parts):
            return f"longer than {limit} characters"
        # A service may rightly keep one word, as `Hotel`. A small model also keeps what it lacks.
        words = [word for word in WORD.findall(self._to_plain(text)) if word != _FILLER]
        is_telling = len(words) > 1 or (grade == Grade.NEURAL and len("".join(words)) > len("OK"))
        is_copied = reply.text == text and is_telling and grade != Grade.TABLE
        return "left as it was" if is_copied else None

    def _ask(self, texts: Sequence[str], translator: Shielded) -> dict[str, _Reply]:
        """Get the translations. A table has its plurals ready made."""
        if translator.is_table:
            messages = translate_covered(translator.route, filter(has_choice, texts))
            plain = [text for text in texts if not has_choice(text)]
            return self._ask_plain(plain, translator, self.brief) | {
                text: _Reply(
                    said, [(text, said)], keeps_figures(*map(flatten_choices, (text, said)))
                )
                for text, said in messages.items()
            }
        wordings = {text: list_wordings(unwrap(text), self.source, self.target) for text in texts}
        contexts = {each: self.brief.contexts[text] for text in texts for each in wordings[text]}
        found = self._ask_plain([*contexts], translator, self.brief._replace(contexts=contexts))
        said = {
            old: punctuate(new, old, self.target)
            if translator.route.grade == Grade.RULES or lacks_opening_marks(new, self.target)
            else new
            for old, (new, *_) in found.items()
        }
        return {
            text: _Reply(
                reply, [(w, said[w]) for w in own], all(found[w].keeps_figures for w in own)
            )
            for text, own in wordings.items()
            if (reply := reword_choices(unwrap(text), self.source, self.target, said.get))
        }

    def _ask_plain(
        self, texts: Sequence[str], translator: Shielded, brief: ResponseBrief
    ) -> dict[str, _Reply]:
        """Ask as the shield does for a literal: where a figure is lost, again with it hidden."""

        def carry(text: str, reply: str) -> _Reply:
            pair = self.source, self.target
            mended = carry_figures(text, reply, pair, blank_literals, by_person=translator.is_table)
            return _Reply(mended or reply, [(text, mended or reply)], mended is not None)

        def ask(texts: Sequence[str], kept: Sequence[str]) -> dict[str, _Reply]:
            shield = translator.shield.with_keep_words(kept)
            briefed = Shielded(translator.route, shield, brief, self.placeholder)
            return {old: carry(old, new) for old, new in translate_covered(briefed, texts).items()}

        found = ask(texts, ())
        lost = [text for text, reply in found.items() if not reply.keeps_figures]
        if lost and not translator.is_table:
            found |= ask(lost, [figure for text in lost for figure in list_figures(text)])
        return found

    def _pair_sentences(self, parts: Sequence[_Pair]) -> list[_Pair]:
        """Pair the words of lines and sentences, since one wrong one hides in a long text."""

        def split(pair: _Pair, cut: Callable[[str, str], list[str]]) -> list[_Pair]:
            old, new = map(cut, pair, (self.source, self.target))
            return list(zip(old, new, strict=True)) if len(old) == len(new) else [pair]

        lines = (line for part in parts for line in split(part, lambda text, _: text.split("\n")))
        pairs = (pair for line in lines for pair in split(line, split_sentences))
        return [(self._to_plain(old), self._to_plain(new)) for old, new in pairs]

    def _doubt(self, pairs: Sequence[_Pair], translator: Shielded) -> dict[_Pair, _Doubt]:
        """Judge each sentence. A service or a person knows more than the encoder, and is shown."""
        grade, odds = translator.route.grade, self._measure_odds(pairs, translator)
        knows_scale = self.encoder and self.encoder.is_default
        unknown = _find_unknown([old for old, _ in pairs], translator)

        def find_fault(old: str, new: str) -> str | None:
            if old in unknown:
                return f'the translator does not know "{unknown[old]}"'
            if grade < Grade.NEURAL:
                return None
            if old == new and sum(map(str.islower, WORD.findall(old))) > 1:
                return "a line was left as it was"
            if knows_scale and odds.get((old, new), 0) > 1:
                return f'far in meaning: "{new}"'
            if has_negation(old, self.source) and has_negation(new, self.target) is False:
                return "a negation is lost"
            return "in another language" if is_in_another_language(new, self.target) else None

        return {pair: _Doubt(odds.get(pair, 0), find_fault(*pair)) for pair in pairs}

    def _to_plain(self, text: str) -> str:
        """Leave a response's words alone, with a letter in the place of each placeholder."""
        text = re.sub(self.placeholder, f" {_FILLER} ", flatten_choices(text))
        return " ".join(blank_literals(text).replace("\0", " ").split())

    def _measure_odds(self, pairs: Sequence[_Pair], translator: Shielded) -> dict[_Pair, float]:
        """Measure the odds that each translation means something other than its source."""
        pairs = [pair for pair in pairs if all(map(has_letters, pair))]
        if not (self.encoder and pairs):
            return {}
        sources, texts = zip(*pairs, strict=True)
        cosines = (self.encoder.sentences(sources) * self.encoder.sentences(texts)).sum(1)
        gaps = [(1 - float(cosine)) / (1 - _EVEN_SENTENCE) for cosine in cosines]
        if translator.route.grade == Grade.RULES:
            worst = map(_find_worst_likeness, *map(self.encoder.words, (sources, texts)))
            gaps = list(map(max, gaps, ((1 - each) / (1 - _EVEN_WORD) for each in worst)))
        return {pair: gap**4 for pair, gap in zip(pairs, gaps, strict=True)}


def _find_unknown(sentences: Sequence[str], translator: Shielded) -> dict[str, str]:
    """Find in each sentence a word that the translator only copies, and that is no name."""

    def list_words(text: str) -> list[str]:
        kept = {i for start, end, *_ in translator.shield.find(text) for i in range(start, end)}
        words = (word for word in _WHOLE_WORD.finditer(text) if word.start() not in kept)
        plain = (w[0] for w in words if w[0].islower() or not is_inside_a_sentence(text, w.start()))
        return _list_telling(" ".join(plain).lower())

    words = {text: list_words(text) for text in sentences}
    unknown = translator.route.find_unknown_words(sorted({*chain(*words.values())}))
    return {text: word for text in words for word in words[text][::-1] if word in unknown}


def _find_worst_likeness(source: "WordVectors", translation: "WordVectors") -> float:
    """Find how like its best match is the word, of either text, that has the poorest one."""
    cosines = source.vectors @ translation.vectors.T
    best = [*cosines.max(1), *cosines.max(0)]
    pairs = zip([*source.tokens, *translation.tokens], best, strict=True)
    return float(min((cosine for token, cosine in pairs if _list_telling(token.word)), default=1))


def _list_telling(text: str) -> list[str]:
    """List the words that are long enough to carry a meaning of their own."""
    return [word for word in WORD.findall(text) if len(word) >= _LEAST_TELLING_LETTERS]
