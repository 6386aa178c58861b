"""What the language expects of a letter: character n-grams, interpolated by Witten and Bell's method."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

ORDER = 4
GAP = -1
# What editors type where text is missing. Nothing is assumed across it.
LACUNA = re.compile(r"\u2026|\.{2,}|\[[\s.\u2026-]*\]|-{2,}|[?\u25e6\u25cb]")


def encode(text: str, alphabet: str) -> np.ndarray:
    """Letters as their indices and word breaks as the next index. Points, dots and brackets are dropped."""
    codes: list[int] = []
    for character in LACUNA.sub("\0", unicodedata.normalize("NFKD", text.replace("\u2026", "\0"))):
        category = unicodedata.category(character)
        if character in alphabet:
            codes.append(alphabet.index(character))
        elif character == "\0":
            codes.append(GAP)
        elif (character.isspace() or category == "Pd") and codes[-1:] != [len(alphabet)]:
            codes.append(len(alphabet))
    return np.array(codes, int)


def count_ngrams(text: str, alphabet: str) -> np.ndarray:
    symbols = len(alphabet) + 1
    padding = " " + "\0" * ORDER  # so that a text shorter than one n-gram gives none
    windows = np.lib.stride_tricks.sliding_window_view(encode(f" {text}{padding}", alphabet), ORDER)
    indices = np.ravel_multi_index(tuple(windows[(windows != GAP).all(1)].T), (symbols,) * ORDER)
    counts = np.bincount(indices, minlength=symbols**ORDER)
    return counts.reshape((symbols,) * ORDER)


class Language:
    def __init__(self, ngrams: np.ndarray, alphabet: str) -> None:
        self.alphabet, self.counts = alphabet, [ngrams]
        while self.counts[0].ndim > 1:
            self.counts.insert(0, self.counts[0].sum(0))

    def expects(self, before: str, after: str) -> np.ndarray:
        """How likely each letter is between two texts in logical order. With neither, its frequency."""
        left, right = (encode(text, self.alphabet).tolist() for text in (before, after))
        left = left[len(left) - [*left[::-1], GAP].index(GAP) :][1 - ORDER :]
        right = right[: [*right, GAP].index(GAP)][: ORDER - 1]
        odds = self._next(left)[:-1]
        for letter in range(len(odds)):
            for index, symbol in enumerate(right):
                odds[letter] *= self._next([*left, letter, *right[:index]])[symbol]
        return odds / odds.sum()

    def _next(self, history: Sequence[int]) -> np.ndarray:
        probabilities = np.full(len(self.alphabet) + 1, 1 / (len(self.alphabet) + 1))
        for length in range(min(len(history), ORDER - 1) + 1):
            counts = self.counts[length][tuple(history[len(history) - length :])]
            # Three times the usual weight on the shorter history: scrolls spell more fully than the Bible.
            novelty = 3 * np.count_nonzero(counts) + 1
            probabilities = (counts + novelty * probabilities) / (counts.sum() + novelty)
        return probabilities
