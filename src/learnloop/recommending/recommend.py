"""Learning a recommender from who chose what."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from learnloop.arguments import as_list, check_method, check_seed
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding
from learnloop.recommending.candidates import CONTENT_WEIGHTS, METHODS, Candidate, Fits, Method, settings
from learnloop.recommending.catalogue import Catalogue, read_catalogue
from learnloop.recommending.choosing import FEWEST_USERS, Trial, hold_out
from learnloop.recommending.evaluation import RecommenderEvaluation
from learnloop.recommending.interactions import InteractionColumns, read_interactions
from learnloop.recommending.methods import import_als
from learnloop.recommending.recommender import Recommender
from learnloop.recommending.sparse import SparseRows


def recommend(
    data: Data,
    user: str,
    item: str,
    *,
    rating: str | None = None,
    time: str | None = None,
    items: Data = None,
    ignore: str | Sequence[str] = (),
    method: Method | Literal["auto"] = "auto",
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Recommender:
    """Compare methods on each user's latest items, and return the best, refitted on them all.

    Args:
        data: A table with a row for each item that a user chose, bought or rated.
        user: The column of the users' ids.
        item: The column of the items' ids.
        rating: A column of ratings, of which the lower half are dislikes, or of amounts such as plays.
        time: A column of dates or numbers that puts the rows in order.
        items: A table with a row for each item: its id, and columns such as a title, genres or a price.
        ignore: Columns of `items` to leave out.
        method: "popularity", "neighbours", "ease", "als" or "content", or "auto" to choose among them.
        seed: Seeds every random choice.
        reading: The separator, encoding and so on of `data`, in place of a guess.
    """
    method = check_method(method, ("auto", *METHODS))
    if user is None or item is None:
        raise DataError("Name both the column of users and the column of items.")
    if ignore and items is None:
        raise DataError("Only columns of the items table can be ignored, and there is none. Leave `ignore` unset.")
    rng = np.random.default_rng(seed := check_seed(seed))
    read = read_interactions(data, InteractionColumns(user, item, rating, time), reading, rng)
    catalogue = Catalogue(read.items) if items is None else read_catalogue(items, read, as_list(ignore))
    histories = replace(read.histories, width=len(catalogue.items))
    methods, findings = _available(method, catalogue)

    chosen, evaluation, fits = _choose(histories, catalogue, methods, rng, seed, timed=time is not None)
    if evaluation is None:
        message = f"Fewer than {FEWEST_USERS} users have a like to hold out, so nothing was compared or scored."
        findings.append(Finding("few_units", (), message))
    return Recommender(
        users=read.users,
        items=catalogue.items,
        titles=catalogue.titles,
        histories=histories,
        ranker=fits.ranker(chosen),
        neighbours=fits.neighbours(),
        method=chosen.method,
        description=str(chosen),
        names=read.names,
        content_columns=catalogue.columns,
        evaluation=evaluation,
        findings=(*read.findings, *catalogue.findings, *findings),
    )


def _available(method: Method | Literal["auto"], catalogue: Catalogue) -> tuple[list[Method], list[Finding]]:
    if method == "content" and catalogue.features is None:
        raise DataError("The content method needs an items table with columns that items share. Give one as `items`.")
    if method != "auto":
        return [method], []
    methods = [each for each in METHODS if each != "content" or catalogue.features is not None]
    try:
        import_als()
    except LearnloopError:  # Its message has this Python's path, which does not belong in a saved file.
        methods.remove("als")
        return methods, [
            Finding("unchecked_als", (), 'ALS was not tried. It needs: pip install "learnloop[recommend]"')
        ]
    return methods, []


def _choose(
    histories: SparseRows,
    catalogue: Catalogue,
    methods: list[Method],
    rng: np.random.Generator,
    seed: int,
    *,
    timed: bool,
) -> tuple[Candidate, RecommenderEvaluation | None, Fits]:
    """Return the best candidate, its scores, and the fits to the whole histories."""
    split = hold_out(histories, rng)
    if len(split.users) < FEWEST_USERS:
        method = "neighbours" if len(methods) > 1 else methods[0]
        chosen = Candidate.alone(method, settings(method, histories, timed=False)[0])
        content = chosen.content or (CONTENT_WEIGHTS[0] if catalogue.features else 0.0)
        return replace(chosen, content=content), None, Fits(histories, catalogue.features, seed)
    fits = Fits(split.earlier, catalogue.features, seed)
    trial = Trial(split, fits, methods, timed=timed)
    chosen = trial.choose(np.ones(len(split.users), dtype=bool))
    return chosen, trial.evaluate(), fits.refitted(histories, chosen)
