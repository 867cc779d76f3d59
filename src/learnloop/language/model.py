"""A model of the user's text, which scores other text and writes more."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from learnloop.arguments import check_seed, check_whole
from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, figure, score_table
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.language.alphabet import EDGE, RARE, Alphabet, in_bits
from learnloop.language.blend import NextTokenBlend
from learnloop.language.corpus import listed_texts, tidied
from learnloop.language.network import LanguageRecipe
from learnloop.result import RowResult

if TYPE_CHECKING:
    from learnloop.report.sections import Report

BASELINE_ORDER = 4
MOST_GENERATED = 100_000


@frozen
class LanguageModel(RowResult):
    """Scores are of held-out text. Where texts are `separate`, the end of each counts as one more character."""

    column: Column
    separate: bool
    alphabet: Alphabet
    blend: NextTokenBlend
    recipe: LanguageRecipe
    characters: tuple[int, int]  # Learned from, and scored on.
    bits: Estimate
    network_bits: Estimate  # Of the network alone.
    ngram_bits: tuple[Estimate, ...]  # From the 1-gram model up.
    gain: Estimate  # The baseline's bits less this model's, on the same text.
    curve: tuple[float, ...]  # Bits after each stage, on the text that chose where to stop.
    findings: tuple[Finding, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def scores(self) -> dict[str, Estimate]:
        return scores_of(self.bits)

    @property
    def baseline(self) -> dict[str, Estimate]:
        """The same scores for a character 4-gram model with Kneser-Ney smoothing."""
        return scores_of(self.ngram_bits[BASELINE_ORDER - 1])

    @property
    def beats_baseline(self) -> bool:
        return self.gain.low > 0

    def surprise(self, text: str) -> float:
        """Return a text's bits per character. Text like that learned from has about `scores["bits_per_character"]`."""
        return float(self._bits([_checked(text)])[0].mean())

    def surprises(self, text: str) -> pl.DataFrame:
        """Return each character with its `bits`. The end of a separate text is a last row, with no character."""
        bits = self._bits([text := _checked(text)])[0]
        characters = [*text.encode(errors="replace").decode(), ""]
        return pl.DataFrame({"character": characters[: len(bits)], "bits": bits})

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return each text's `bits` in all, `bits_per_character` and `perplexity`. They are null for a blank."""
        texts = [tidied(text or "") for text in table.values[self.column.name]]
        bits = self._bits(texts)
        total = np.array([own.sum() if text else np.nan for text, own in zip(texts, bits, strict=True)], float)
        mean = total / [len(own) or 1 for own in bits]
        return pl.DataFrame({"bits": total, "bits_per_character": mean, "perplexity": 2**mean}, nan_to_null=True)

    def generate(self, prompt: str = "", length: int = 300, *, temperature: float = 0.8, seed: int = 0) -> str:
        """Return the prompt and `length` more characters, or fewer if a separate text comes to its end.

        At a `temperature` of 1, characters are drawn as the model expects them. At 0, the likeliest is taken.
        """
        check_whole(length, "length", most=MOST_GENERATED)
        if not isinstance(temperature, Real) or not 0 <= temperature < np.inf:
            raise LearnloopError(f"The temperature is {temperature!r}. Give 0 or more: 1 follows the model.")
        rng = np.random.default_rng(check_seed(seed))
        opening = self._tokens([_checked(prompt, may_be_empty=True)])[:-1]
        tokens, end = np.append(opening, np.zeros(length, dtype=opening.dtype)), len(opening)
        while end < len(tokens):
            scores = self.blend.following(tokens[:end])
            scores[RARE if self.separate else [EDGE, RARE]] = -np.inf
            # The largest of the scores plus Gumbel noise is a draw from their softmax.
            tokens[end] = np.argmax(scores + temperature * rng.gumbel(size=len(scores)))
            if tokens[end] == EDGE:
                break
            end += 1
        return prompt + self.alphabet.decode(tokens[len(opening) : end].tolist())

    def page(self) -> "Report":
        from learnloop.language.report import language_report

        return language_report(self)

    def summary(self) -> dict[str, Any]:
        return {
            "characters": dict(zip(("learned", "held_out"), self.characters, strict=True)),
            "scores": self.scores,
            "baseline": self.baseline,
            "beats_baseline": self.beats_baseline,
            "network_share": self.blend.network_share,
            "network_bits_per_character": self.network_bits,
            "ngram_bits_per_character": dict(enumerate(self.ngram_bits, start=1)),
            "steps": sum(self.recipe.steps),
            "findings": self.findings,
        }

    def headline(self) -> str:
        order, share = len(self.blend.ngrams), self.blend.network_share
        parts = f"A blend of a network ({share:.0%}) and a {order}-gram model" if order else "A network"
        return f"{parts} predicts the next character. It learned from {self.characters[0]:,} characters."

    def __str__(self) -> str:
        best = 1 + int(np.argmin([bits.value for bits in self.ngram_bits]))
        others = {"network alone": self.network_bits} if self.blend.ngrams else {}
        others |= {f"{order}-gram": self.ngram_bits[order - 1] for order in (BASELINE_ORDER, best)}
        table = score_table(self.scores, {name: scores_of(bits) for name, bits in others.items()})
        heading = f"On {self.characters[1]:,} held-out characters, where less is better:"
        return "\n".join([self.headline(), "", heading, *table, *noticed(self.findings)])

    def __repr__(self) -> str:
        return f"<LanguageModel of {self.characters[0]:,} characters: {figure(self.bits.value)} bits for each>"

    def _read(self, data: Data, reading: ReadOptions = GUESS) -> Table:
        texts = listed_texts(data)
        return super()._read(data if texts is None else pl.DataFrame({self.column.name: texts}), reading)

    def _opening(self) -> str:
        """Any passage of a running text is taken to start a line."""
        return "\n" if not self.separate and ord("\n") in self.alphabet.code_points else ""

    def _tokens(self, texts: Sequence[str]) -> Ints:
        opening = self._opening()
        return self.alphabet.encode([opening + text for text in texts])

    def _bits(self, texts: Sequence[str]) -> list[Floats]:
        tokens = self._tokens(texts)
        bits = np.split(in_bits(self.blend.log_probabilities(tokens), tokens), np.flatnonzero(tokens == EDGE) + 1)
        own = slice(len(self._opening()), None if self.separate else -1)
        return [piece[own] for piece in bits[:-1]]


def scores_of(bits: Estimate) -> dict[str, Estimate]:
    return {"bits_per_character": bits, "perplexity": Estimate(2**bits.value, 2**bits.low, 2**bits.high)}


def _checked(text: object, may_be_empty: bool = False) -> str:
    if not isinstance(text, str):
        raise LearnloopError(f"The text is a {type(text).__name__}. Give one string, or a table of them to predict.")
    if not text and not may_be_empty:
        raise LearnloopError("The text is empty. Give at least one character to score.")
    return tidied(text)
