"""A recommender in words and pictures."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from learnloop.estimate import Estimate, figure, score_table
from learnloop.findings import noticed
from learnloop.recommending.evaluation import TOP, RecommenderEvaluation
from learnloop.recommending.scoring import best_of
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Block, Curve, Listing, Plot, Report, Section, Stat, Stats

if TYPE_CHECKING:
    from learnloop.recommending.recommender import Recommender

_SCORES = {"ndcg": f"NDCG@{TOP}", "recall": f"Recall@{TOP}", "coverage": "Coverage"}
_HOLDS = "A saved file holds every user's id and items."


def describe(model: "Recommender") -> str:
    lines = [_verdict(model), _learned(model)]
    if evaluation := model.evaluation:
        table = score_table(evaluation.scores, _others(evaluation))
        lines += ["", _measured(model, evaluation), *table, *_new_items(evaluation)]
    return "\n".join([*lines, *noticed(model.findings)])


def recommender_page(model: "Recommender") -> Report:
    evaluation = model.evaluation
    stats = [
        Stat(label, figure(evaluation.scores[name].value), f"popularity: {figure(evaluation.baseline[name].value)}")
        for name, label in _SCORES.items()
        if evaluation
    ]
    return Report(
        title=f"Recommending {model.names.item}",
        verdict=_verdict(model),
        tone="good" if model.beats_baseline else "warning",
        opening=[*[Stats(stats)] * bool(stats), _learned(model)],
        sections=[
            Section("The methods compared", list(_methods(model, evaluation)) if evaluation else []),
            Section("What it recommends", list(_examples(model))),
            Section("The interactions", list(_interactions(model))),
            findings_section(model.findings),
        ],
    )


def _verdict(model: "Recommender") -> str:
    if not (evaluation := model.evaluation):
        return "There are too few users to say how good these recommendations are."
    own, popular = evaluation.scores["ndcg"].value, evaluation.baseline["ndcg"].value
    scores = f"NDCG@{TOP} is {figure(own)}, against {figure(popular)}"
    if not evaluation.beats_baseline:
        return f"Not clearly better than recommending the most popular items to everyone: {scores}."
    return f"Better than recommending the most popular items to everyone: {scores}."


def _learned(model: "Recommender") -> str:
    new = int((model.choosers == 0).sum())
    content = f" Content comes from {', '.join(model.content_columns)}." * bool(model.content_columns)
    return (
        f"Learned from {len(model.histories.values):,} interactions of {len(model.users):,} users with "
        f"{len(model.items):,} items{f', {new:,} of them new' * bool(new)}. "
        f"It uses {model.description}.{content} {_HOLDS}"
    )


def _measured(model: "Recommender", evaluation: RecommenderEvaluation) -> str:
    return (
        f"On {'the latest' if model.names.time else 'a random'} fifth of the items of {evaluation.users:,} users, "
        "each scored with the settings that other users chose:"
    )


def _comparison(evaluation: RecommenderEvaluation) -> list[tuple[str, ...]]:
    def written(score: Estimate) -> str:
        return f"{score.value:.3f} ({score.low:.3f} to {score.high:.3f})"

    return [(method, *(written(own[name]) for name in _SCORES)) for method, own in _compared(evaluation).items()]


def _compared(evaluation: RecommenderEvaluation) -> dict[str, dict[str, Estimate]]:
    return {"model": evaluation.scores} | _others(evaluation)


def _others(evaluation: RecommenderEvaluation) -> dict[str, dict[str, Estimate]]:
    """Return each method's scores, less those of one that was asked for by name and so is the model."""
    named = len(evaluation.methods) == 2
    return {
        method: own
        for method, own in evaluation.methods.items()
        if method == "popularity" or not (named and own == evaluation.scores)
    }


def _new_items(evaluation: RecommenderEvaluation) -> list[str]:
    if not (auc := evaluation.new_item_auc):
        return []
    return [f"Among items with no history, it ranks a user's next ones with an AUC of {auc}. Chance is 0.5."]


def _methods(model: "Recommender", evaluation: RecommenderEvaluation) -> Iterator[Block]:
    yield _measured(model, evaluation)
    caption = (
        "Recall is the share of a user's held-out likes that their list has, and NDCG also rewards putting them first. "
        "Coverage is the share of the catalogue that is in some scored user's list. Brackets hold 95% intervals."
    )
    yield Listing(("Method", *_SCORES.values()), _comparison(evaluation), caption=caption)
    rows = _compared(evaluation)
    value, low, high = np.array([(each["ndcg"].value, each["ndcg"].low, each["ndcg"].high) for each in rows.values()]).T
    marks = Curve(np.arange(len(rows)), value, style="marks", low=low, high=high)
    yield Plot("By method", Axis(ticks=list(rows)), Axis(_SCORES["ndcg"], limits=(0, 1.1 * high.max())), [marks])
    bands = evaluation.by_history
    curves = [
        Curve(np.arange(len(bands)), [band.ndcg for band in bands], "model", "marked line"),
        Curve(np.arange(len(bands)), [band.popularity for band in bands], "popularity", "marked line"),
    ]
    ticks = [f"from {band.fewest}" for band in bands]
    caption = f"Users in each band: {', '.join(f'{band.users:,}' for band in bands)}."
    yield Plot(
        "By length of history", Axis("Earlier items", ticks=ticks), Axis(_SCORES["ndcg"]), curves, caption=caption
    )
    yield from _new_items(evaluation)


def _examples(model: "Recommender") -> Iterator[Block]:
    def titles(labels: list[object]) -> str:
        return "; ".join(model.title(code) for code in model.items.codes(labels))

    rows = []
    for code in best_of(model.ranker.popularity, 8).tolist():
        offered = model.recommend(liked=[model.items.labels[code]], top=3)
        rows.append((model.title(code), f"{model.choosers[code]:,}", titles(offered["item"].to_list())))
    caption = "The most liked items, which are also what an unknown user is offered. No user's own list is shown."
    yield Listing(("To a new user who likes", "Users", "it offers"), rows, caption=caption)


def _interactions(model: "Recommender") -> Iterator[Block]:
    for title, label, counts in (
        ("Users of each item", "Items", model.choosers),
        ("Items of each user", "Users", model.histories.lengths),
    ):
        ordered = np.sort(counts[counts > 0])[::-1]
        ranks = np.unique(np.geomspace(1, len(ordered), 120).round().astype(np.int64))
        curve = Curve(ranks, ordered[ranks - 1])
        yield Plot(title, Axis(f"{label}, from the most active", "log"), Axis(title.split()[0], "log"), [curve])
