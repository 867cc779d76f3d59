"""What a language model's report shows."""

import numpy as np

from learnloop.estimate import figure
from learnloop.language.model import BASELINE_ORDER, LanguageModel
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Curve, Listing, Plot, Report, Section, Stat, Stats

_TEMPERATURES = (0.5, 0.8, 1.0)


def language_report(model: LanguageModel) -> Report:
    bits, baseline = model.bits.value, model.baseline["bits_per_character"].value
    verdict = (
        f"{model.headline()} On held-out text it needs {figure(bits)} bits per character, which is "
        f"{'better' if model.beats_baseline else 'no better'} than "
        f"a {BASELINE_ORDER}-gram model's {figure(baseline)}."
    )
    headline = [
        Stat("Bits per character", figure(bits), model.bits.span()),
        Stat("Perplexity", figure(2**bits), f"among {len(model.alphabet.code_points):,} characters"),
        Stat("Learned from", f"{model.characters[0]:,}", f"characters; {model.characters[1]:,} held out"),
    ]
    samples = [
        (f"{heat:g}", model.generate(length=240, temperature=heat, seed=seed).replace("\n", " ↵ "))
        for seed, heat in enumerate(_TEMPERATURES)
    ]
    reach = max(model.blend.network.context, len(model.blend.ngrams) - 1)
    memory = f"It sees only the last {reach} characters: it learns spelling and manner, not sense."
    return Report(
        "Language model",
        verdict,
        "good" if model.beats_baseline else "warning",
        [Stats(headline)],
        [
            Section("How well it predicts", [_beside_ngrams(model), _learning(model)]),
            Section("What it writes", [Listing(("Temperature", "Sample"), samples, caption=memory)]),
            findings_section(model.findings),
        ],
    )


def _beside_ngrams(model: LanguageModel) -> Plot:
    orders = np.arange(1, len(model.ngram_bits) + 1)
    curves = [
        *([Curve(orders[[0, -1]], [model.bits.value] * 2, "blend")] if model.blend.ngrams else []),
        Curve(orders[[0, -1]], [model.network_bits.value] * 2, "network alone"),
        Curve(orders, [bits.value for bits in model.ngram_bits], "n-gram models", "marked line"),
    ]
    caption = "Lower is better. The n-gram models count runs of n characters, with Kneser-Ney smoothing."
    return Plot("Beside n-gram models", Axis("n"), Axis("bits per character"), curves, caption=caption)


def _learning(model: LanguageModel) -> Plot:
    passes = np.cumsum(model.recipe.steps) * model.recipe.batch / model.characters[0]
    caption = "The network alone, on a second, smaller piece of held-out text, which chose where to stop."
    curves = [Curve(passes, model.curve, style="marked line")]
    return Plot("While learning", Axis("passes over the text"), Axis("bits per character"), curves, caption=caption)
