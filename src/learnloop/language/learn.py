"""From text to a language model."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_method, check_seconds, check_seed, check_whole
from learnloop.arrays import Floats, Ints
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import mean_estimate
from learnloop.findings import Finding
from learnloop.language.alphabet import alphabet_of, in_bits
from learnloop.language.blend import NextTokenBlend, best_blend, blended, by_order
from learnloop.language.corpus import read_corpus
from learnloop.language.model import BASELINE_ORDER, LanguageModel
from learnloop.language.network import STAGES, LanguageRecipe, NextTokenNetwork
from learnloop.language.ngrams import count_grams
from learnloop.models.watch import Watch
from learnloop.progress import progress

METHODS = ("auto", "network")

_LONGEST_GRAM = 7
_MOST_PASSES = 40
_PASSAGE = 1_000  # Characters. Neighbouring ones are alike, so intervals take whole passages as independent.
_SECONDS_TO_SCORE_A_CHARACTER = 1e-5


def language_model(
    data: Data,
    text: str | None = None,
    *,
    method: str = "auto",
    seconds: float = 60,
    steps: int | LanguageRecipe | None = None,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> LanguageModel:
    """Learn to predict each character of a text from those before it.

    Args:
        data: A text file or several, a long string, a list of texts, or a table with a column of text.
        text: The table's column, if several hold text.
        method: "auto" blends the network with an n-gram model. "network" keeps no counts of the text.
        seconds: The most time that the whole call may take.
        steps: A number of batches to learn from, in place of the clock. An earlier model's `recipe` repeats it.
        seed: For the first weights, the order of learning, and which separate texts are held out.
        reading: How to read the files, such as their encoding.
    """
    started = time.monotonic()
    method = check_method(method, METHODS)
    check_seconds(seconds)
    if not isinstance(steps, LanguageRecipe | None):
        check_whole(steps, "steps", least=1)
    seed = steps.seed if isinstance(steps, LanguageRecipe) else check_seed(seed)
    # The matrices are small, so further threads gain little, and lose much on a busy machine.
    with progress(seconds if steps is None else math.inf) as say, threadpool_limits(1):
        corpus = read_corpus(data, text, seed, reading)
        alphabet = alphabet_of(corpus.taught)
        taught, check, test = (corpus.tokens(texts, alphabet) for texts in (corpus.taught, corpus.check, corpus.test))
        say("Counting n-grams")
        ngrams = count_grams(taught, len(alphabet), _LONGEST_GRAM)
        by_ngrams = by_order(ngrams, test)

        recipe = steps if isinstance(steps, LanguageRecipe) else _recipe(len(taught), steps, seed)
        watch, findings = Watch(lambda bits: float(bits.mean())), list(corpus.findings)
        if steps is None:
            watch.deadline = started + seconds - _SECONDS_TO_SCORE_A_CHARACTER * len(test)
        network = _train(recipe.fit(taught, len(alphabet), watch), check, watch, say, findings)
        blend = best_blend(network, ngrams, check) if method == "auto" else NextTokenBlend(network)
        by_network = network.log_probabilities(test)

    network_bits, ngram_bits = in_bits(by_network, test), in_bits(by_ngrams, test)
    bits = network_bits
    if order := len(blend.ngrams):
        bits = in_bits(blended(by_network, by_ngrams[order - 1], blend.network_share), test)
        message = (
            f"The saved file holds every run of {order} characters that was learned from, and passages can be pieced "
            "together from those. The method 'network' holds none."
        )
        findings.append(Finding("holds_rows", (), message))
    if _estimate(ngram_bits[BASELINE_ORDER - 1] - network_bits).low <= 0:
        cure = "It ran out of time: give it more seconds" if watch.out_of_time else "Give it more text, or more steps"
        message = f"The network alone is no better than counting runs of {BASELINE_ORDER} characters. {cure}."
        findings.append(Finding("weak_network" if order else "no_better_than_baseline", (), message))
    return LanguageModel(
        column=corpus.column,
        separate=corpus.separate,
        alphabet=alphabet,
        blend=blend,
        recipe=replace(recipe, steps=tuple(watch.steps[: len(watch.losses)])),
        characters=(len(taught), len(test)),
        bits=_estimate(bits),
        network_bits=_estimate(network_bits),
        ngram_bits=tuple(map(_estimate, ngram_bits)),
        gain=_estimate(ngram_bits[BASELINE_ORDER - 1] - bits),
        curve=tuple(watch.losses),
        findings=tuple(findings),
    )


def _train(
    stages: Iterator[NextTokenNetwork], check: Ints, watch: Watch, say: Callable[[str], None], findings: list[Finding]
) -> NextTokenNetwork:
    """Return the network of the stage that best predicts the `check` tokens."""
    best = None
    try:
        for network in stages:
            watch.record(in_bits(network.log_probabilities(check), check))
            best = network if watch.losses[-1] == min(watch.losses) else best
            say(f"{min(watch.losses):.3f} bits per character")
    except KeyboardInterrupt:
        if best is None:
            raise
        findings.append(Finding("interrupted", (), "Learning was interrupted. This is the best model so far."))
    assert best is not None
    return best


def _recipe(characters: int, steps: int | None, seed: int) -> LanguageRecipe:
    """Less text gets a shorter memory and more dropout, or it would be learned by heart."""
    recipe = LanguageRecipe((), seed)
    if characters < 30_000:
        recipe = replace(recipe, context=4, layers=(384,), dropout=0.5, rate=0.015, batch=128)
    elif characters < 300_000:
        recipe = replace(recipe, context=6, layers=(384,), dropout=0.25, rate=0.012)
    steps = steps or _MOST_PASSES * characters // recipe.batch
    stages: Ints = np.diff(np.ceil(np.linspace(0, steps, STAGES + 1)).astype(int))
    return replace(recipe, steps=tuple(stages[stages > 0].tolist()))


def _estimate(bits: Floats) -> Estimate:
    passages = np.arange(len(bits)) // min(_PASSAGE, math.ceil(len(bits) / 10))
    return mean_estimate(bits, units=passages)
