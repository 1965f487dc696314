"""Language models from named texts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.ngram import arpa
from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.counts import Counts
from slu_port.ngram.interpolation import ALL_TEXTS, interpolate
from slu_port.ngram.pool import TextPool, Texts, fixed_vocabulary, spoken_sentences, tally_sentences
from slu_port.ngram.settings import LmSettings as LmSettings
from slu_port.ngram.slot_values import swapped_values
from slu_port.ngram.subsets import subset_perplexity as subset_perplexity
from slu_port.ngram.trie import Sentence, Vocabulary


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """One normalised back-off model, and the weight that each of its sources has in it."""

    model: BackoffModel
    weights: Mapping[str, float]

    def write_arpa(self, path: StrPath) -> None:
        """Write the model atomically."""
        arpa.write_arpa(self.model, path)


def build_language_model(
    texts: Texts,
    *,
    settings: LmSettings,
    chosen: Sequence[str] | None = None,
    dev: Sequence[str] | None = None,
    annotated: Sequence[Utterance] = (),
    general: Texts | None = None,
    general_arpa: StrPath | None = None,
    vocabulary: Iterable[str] | None = None,
) -> LanguageModel:
    """A model of the `chosen` texts, by default all; see docs/language-model.md.

    `dev` fits weights and is never counted. `annotated` rows give slot values. Unless `vocabulary`
    fixes its words, the model knows all that it is given but dev's, in chosen texts or not.
    """
    mixing = settings.method == "interpolate"
    if not mixing and (general or general_arpa):
        raise SettingsError("a plain union takes no general text; use the method interpolate")
    tallies = tally_sentences(texts)
    added = _added_texts(general or {}, annotated) if mixing else {}
    models = {f"general model {general_arpa}": arpa.read_arpa(general_arpa)} if general_arpa else {}
    given = chain(
        *tallies.values(), *added.values(), (m.trie.vocabulary.words for m in models.values())
    )
    words = fixed_vocabulary(vocabulary) or Vocabulary(chain.from_iterable(given))
    _check_size(settings.max_ngrams, words)
    pool = TextPool.of({name: tallies[name] for name in chosen or tallies}, settings.order, words)
    for name, sentences in added.items():
        counts = Counts.of(words, words.windows(sentences, settings.order))
        models[name] = BackoffModel.estimate(counts)
    if mixing:
        model, weights = interpolate(pool, models, dev)
    else:
        model, weights = BackoffModel.estimate(pool.union(pool.times)), {ALL_TEXTS: 1.0}
    return LanguageModel(
        model.pruned(settings.max_ngrams) if settings.max_ngrams else model, weights
    )


def _added_texts(general: Texts, annotated: Sequence[Utterance]) -> dict[str, list[Sentence]]:
    added = {}
    for name, lines in general.items():
        if not (sentences := spoken_sentences(lines)):
            raise CorpusError(f"{name}: this general text has no words; leave it out")
        added[f"general text {name}"] = sentences
    if swapped := spoken_sentences(swapped_values(annotated)):
        added["slot values"] = swapped
    return added


def _check_size(max_ngrams: int | None, vocabulary: Vocabulary) -> None:
    if max_ngrams is not None and max_ngrams < len(vocabulary):
        raise SettingsError(
            f"{max_ngrams:,} n-grams cannot hold the {len(vocabulary):,} words; "
            "allow more, or fix a smaller vocabulary"
        )
