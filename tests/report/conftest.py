import pytest
from msgspec.structs import replace

from slu_port.formats.markup import parse_markup
from slu_port.metrics.mistakes import find_mistakes
from slu_port.metrics.paired import Difference
from slu_port.metrics.resampling import Interval
from slu_port.metrics.scoring import score
from slu_port.porting import results as r
from slu_port.porting.results import ProjectResult
from slu_port.search.subsets import SearchResult, SubsetScore
from slu_port.transfer.outcomes import Counts, Tally

HOSTILE = "</li></script><script>alert(1)</script><img src=x onerror=alert(2)>"
LINES = [
    ("dos noches en [Málaga](city)", "dos noches en [Málaga](person)"),
    (f"{HOSTILE} [Lugo](city)", f"{HOSTILE} Lugo"),
    ("[சென்னை](city)க்கு டிக்கெட்", "[சென்னைக்கு](city) டிக்கெட்"),
    ("[明日](date)の部屋", "明日の[部屋](room)"),
    ("غرفة في [دبي](city) غدا", "غرفة في دبي [غدا](date)"),
    ("un billete a [Łódź](city) el [lunes](date)", "un billete a [Łódź](city) el lunes"),
    ("[l’hôtel](place) du cœur, lunes", "[l’hôtel du cœur](place), lunes"),
    *[("en [Soria](city)", "en [Soria](city)")] * 5,
]


def search(*scores):
    return SearchResult("exhaustive", tuple(SubsetScore(*entry) for entry in scores))


@pytest.fixture(scope="session")
def run():
    """A port with test concept accuracy 61.5, where every free text is hostile."""
    references, hypotheses = (
        [replace(parse_markup(pair[side]), id=n, intent="book") for n, pair in enumerate(LINES)]
        for side in (0, 1)
    )
    hypotheses[0] = replace(hypotheses[0], intent=HOSTILE)
    references[0] = references[0].with_spans([replace(references[0].spans[0], role="to")])
    a, b = "apertium:fr-es", f'file:">{HOSTILE}'
    perfect = score(references, references, intervals=False)
    scores = score(references, hypotheses)
    chosen = r.ModelResult("neural", (a, b), scores, scores)
    blind = score(references, [row.with_spans([]) for row in references])
    counts = Counts(
        kept=9,
        dropped=1,
        by_reason={"lost span": Tally(dropped=1)},
        by_label={"spa": Tally(dropped=1)},
    )
    return r.Results(
        name=f"hotel {HOSTILE}",
        source="fr",
        target="es",
        preset="default",
        sizes=r.Sizes(10, 19, 12, 12),
        chosen=chosen,
        models=(chosen,),
        source_models=(
            r.ModelResult("two-level", (), scores, scores),
            r.ModelResult("crf", (), perfect, perfect),
        ),
        source_alone=r.ModelResult("neural", (), blind, blind),
        translators=(
            r.TranslatorResult(a, Counts(kept=10), (), 21.5, 48.2),
            r.TranslatorResult(b, counts, (r.DroppedRow(3, HOSTILE, "lost span"),)),
        ),
        searches=(
            r.ModelSearch(
                "crf",
                search(((a, b), 70.0), ((a,), 65.0), ((b,), 52.0)),
                (r.BestOfSize((a,), 65.0), r.BestOfSize((a, b), 70.0, 60.0)),
                used=(a, b),
                ensemble_on_test=Difference(1.5, Interval(-1.0, 4.0), 0.25),
            ),
        ),
        language_model=r.LanguageModelResult(
            (a,), 3, search(((a,), 200.0), ((a, b), 210.0), ((b,), 300.0)), 200.0, 222.2
        ),
        mistakes=find_mistakes(references, hypotheses),
        command=("my nlu.yml", "--from", "fr", "--to", "es", "--out", "hotel"),
        project=ProjectResult(
            platform="Rasa",
            source_examples=10,
            examples=14,
            left_out={"doubtful": 1},
            values=4,
            responses=3,
            unreviewed=(),
            to_do=(f"Translate the regex {HOSTILE}",),
        ),
        review=r.ReviewResult("review.2.xlsx"),
        translated_names=("Orange",),
        held_out={"--extra": 3},
        warnings=(HOSTILE,),
        notes=(HOSTILE,),
    )


@pytest.fixture(scope="session")
def unmeasured_run(run):
    chosen = replace(run.chosen, dev=None, test=None)
    return replace(
        run,
        name="no dev set",
        chosen=chosen,
        models=(chosen,),
        searches=(),
        language_model=r.LanguageModelResult(chosen.translators, 3),
        mistakes=None,
        sizes=r.Sizes(10, 19),
        dev_sheet="dev.xlsx",
    )
