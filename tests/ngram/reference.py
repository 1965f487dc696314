"""Modified Kneser-Ney from the textbook, with dictionaries, to check the arrays against."""

from collections import Counter, defaultdict


class ReferenceModels:
    """A model for each named list of sentences. They share their discounts."""

    def __init__(self, sentences_by_name, order, n_words):
        self.order, self.n_words = order, n_words
        self.following = defaultdict(dict)
        having = defaultdict(Counter)
        for name, sentences in sentences_by_name.items():
            for ngram, count in self._adjusted(sentences).items():
                self.following[name, ngram[:-1]][ngram[-1]] = count
                having[len(ngram)][count] += 1
        self.discounts = {length: _discounts(counts) for length, counts in having.items()}

    def _adjusted(self, sentences):
        counts = Counter()
        for sentence in sentences:
            words = ("<s>", *sentence, "</s>")
            counts.update(words[max(0, n - self.order) : n] for n in range(2, len(words) + 1))
        for length in range(self.order, 1, -1):
            counts.update([ngram[1:] for ngram in counts if len(ngram) == length])
        return counts

    def chance(self, name, context, word):
        lower = self.chance(name, context[1:], word) if context else 1 / self.n_words
        counts = self.following.get((name, context))
        if not counts:
            return lower
        taken = {w: self.discounts[len(context) + 1][min(c, 3) - 1] for w, c in counts.items()}
        kept = counts[word] - taken[word] if word in counts else 0
        return (kept + sum(taken.values()) * lower) / sum(counts.values())

    def chances(self, name, sentence):
        """Of each word, then of the end."""
        words = ("<s>", *sentence, "</s>")
        return [
            self.chance(name, words[max(0, n - self.order + 1) : n], words[n])
            for n in range(1, len(words))
        ]


def _discounts(having):
    if all(having[count] for count in (1, 2, 3, 4)):
        share = having[1] / (having[1] + 2 * having[2])
        estimate = [k - (k + 1) * share * having[k + 1] / having[k] for k in (1, 2, 3)]
        if min(estimate) > 0:
            return estimate
    return [0.5, 1.0, 1.5]
