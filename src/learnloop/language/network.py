"""A network that predicts a token from those before it. Bengio et al. (2003), A Neural Probabilistic Language Model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.language.alphabet import EDGE
from learnloop.models import layers as mlp
from learnloop.models.objectives import LogLoss
from learnloop.models.watch import Watch

STAGES = 20
_WARM_UP_STEPS = 100
_CUT_SHORT_SHARE = 0.03


def contexts(tokens: Ints, places: Ints, length: int) -> Ints:
    """Return the tokens before each place, nearest first, with nothing from an earlier text.

    >>> contexts(np.array([5, 6, EDGE, 7, 8]), np.array([1, 2, 4]), 3).tolist()
    [[5, 0, 0], [6, 5, 0], [7, 0, 0]]
    """
    back = places[:, None] - np.arange(1, length + 1)
    before = tokens.take(back, mode="clip") if len(tokens) else np.full(back.shape, EDGE)
    return np.where(np.logical_and.accumulate((back >= 0) & (before != EDGE), axis=1), before, EDGE)


def pieces_of(tokens: Ints, places: Ints | None, most: int) -> list[Ints]:
    """Cut the `places`, which by default are those of all the tokens, into pieces."""
    places = np.arange(len(tokens)) if places is None else places
    return np.array_split(places, 1 + len(places) // most)


@frozen
class NextTokenNetwork:
    """Layers over the embeddings of the last `context` tokens, side by side."""

    parameters: Floats
    sizes: tuple[int, ...]
    context: int

    @cached_property
    def layers(self) -> list[mlp.Layer]:
        return mlp.as_layers(self.parameters, self.sizes)

    @cached_property
    def embeddings(self) -> Floats:
        return self.parameters[mlp.parameter_count(self.sizes) :].reshape(self.sizes[-1], -1)

    def scores(self, before: Ints, tape: mlp.Tape | None = None, dropout: mlp.Dropout | None = None) -> Floats:
        return mlp.forward(self.layers, self.embeddings[before].reshape(len(before), self.sizes[0]), tape, dropout)

    def log_probabilities(self, tokens: Ints, places: Ints | None = None) -> Floats:
        """Return that of each token, or of those at some `places`, given the tokens before it."""
        loss = LogLoss(self.sizes[-1]).loss
        pieces = pieces_of(tokens, places, 512)  # Small enough to stay in the cache.
        return -np.concatenate([loss(self.scores(contexts(tokens, at, self.context)), tokens[at]) for at in pieces])

    def backward(self, before: Ints, tape: mlp.Tape, slopes: Floats, into: "NextTokenNetwork") -> None:
        first = mlp.backward(self.layers, tape, slopes, into.layers)
        mlp.gather_gradient(before, first @ self.layers[0].weights.T, into.embeddings)


@frozen
class LanguageRecipe:
    """Everything that decides the network. `steps` has the batches of each stage, whose rates fall to zero."""

    steps: tuple[int, ...]
    seed: int = 0
    context: int = 10
    embedding: int = 24
    layers: tuple[int, ...] = (256, 256)
    dropout: float = 0.0
    rate: float = 0.008
    decay: float = 0.05
    batch: int = 256

    def fit(self, tokens: Ints, symbols: int, watch: Watch) -> Iterator[NextTokenNetwork]:
        """Yield the network as it is after each stage."""
        rng, objective = np.random.default_rng(self.seed), LogLoss(symbols)
        sizes = (self.context * self.embedding, *self.layers, symbols)
        parameters = np.zeros(mlp.parameter_count(sizes) + symbols * self.embedding, dtype=np.float32)
        network, gradient = (NextTokenNetwork(flat, sizes, self.context) for flat in (parameters, parameters.copy()))
        mlp.initialise(network.layers, rng)
        # The nearest tokens say the most, so they start with the most weight.
        nearness = 1 / np.arange(1, self.context + 1)
        network.layers[0].weights[:] *= np.repeat(nearness / np.sqrt(np.mean(nearness**2)), self.embedding)[:, None]
        network.layers[-1].bias[:] = objective.prior(tokens, np.ones(len(tokens)))
        network.embeddings[:] = rng.standard_normal(network.embeddings.shape)

        optimiser, batches = mlp.AdamW(parameters, self.decay, beta2=0.99), mlp.batches(len(tokens), self.batch, rng)
        dropout = mlp.Dropout(self.dropout, self.batch * max(self.layers), rng) if self.dropout else None
        cut = round(_CUT_SHORT_SHARE * self.batch)
        for index, stage in enumerate(watch.stages(self.steps, patience=500, slack=1, spread=True)):
            rate = self.rate * (1 - (index + 0.5) / STAGES)
            for _ in stage:
                places, tape = next(batches), mlp.Tape([], [])
                before = contexts(tokens, places, self.context)
                # One long text has only one start, but prompts and short texts are mostly start.
                before[:cut][np.arange(self.context) >= rng.integers(1, self.context + 1, (cut, 1))] = EDGE
                slopes = objective.gradient(network.scores(before, tape, dropout), tokens[places]) / self.batch
                network.backward(before, tape, slopes, gradient)
                optimiser.step(gradient.parameters, rate * min(1, (optimiser.steps + 1) / _WARM_UP_STEPS))
            yield replace(network, parameters=parameters.copy())
