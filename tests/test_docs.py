"""The manual is true: its examples run, its links lead somewhere, and it names what exists."""

import inspect
import re
import socket
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from importlib import import_module
from itertools import cycle, islice, pairwise
from pkgutil import resolve_name

import pytest
from manual import PAGES, ROOT, Reader, all_commands, blocks, command_of, inlines, options_of, read
from manual_files import write_files
from support import LINEAR

import learnloop as ll
from learnloop.supervised.recipe import Run
from learnloop.supervised.training.portfolio import default_portfolio
from learnloop.supervised.training.scheduler import Entry

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)

_HOUR = 3600
_PORTFOLIO = "learnloop.supervised.training.search.default_portfolio"


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A reader in an empty folder, with no network. Each job does little work and has an hour for it."""

    def change(path, **changes):
        module, name = path.rsplit(".", 1)
        function = getattr(home := import_module(f"learnloop.{module}"), name)

        def changed(*arguments, **options):
            call = inspect.signature(function).bind(*arguments, **options)
            call.apply_defaults()
            call.arguments.update({key: how(call.arguments[key]) for key, how in changes.items()})
            return function(*call.args, **call.kwargs)

        monkeypatch.setattr(home, name, changed)

    def at_most(most):
        return lambda given: min(given or most, most)

    def portfolio(*_, further, **__):
        return [Entry(lambda _: Run(LINEAR)), *further[:1]]

    @contextmanager
    def keys():
        yield iter([*islice(cycle("12"), 12), "q"])

    change("supervised.training.fitting.search", deadline=lambda _: time.monotonic() + _HOUR)
    monkeypatch.setattr(_PORTFOLIO, portfolio)
    change(
        "forecasting.forecast._fit",
        recipe=lambda recipe: replace(recipe, origins=6, rounds=tuple(min(count, 10) for count in recipe.rounds)),
        deadline=lambda _: time.monotonic() + _HOUR,
    )
    change("language.learn.language_model", steps=at_most(10))
    change("reinforcement.agents.agent.agent", steps=at_most(1500), episodes=at_most(3))
    change("reinforcement.games.self_play", games=at_most(10), judged=at_most(2))
    monkeypatch.setattr("learnloop.cli.keyboard._terminal", keys)
    monkeypatch.setattr(socket.socket, "connect", lambda *_, **__: pytest.fail("An example reached for the network."))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("LINES", "40")
    monkeypatch.chdir(tmp_path)
    with Reader() as reader:
        yield reader


def _default_blend(shape, training, *_, **options):
    """The candidates for ten seconds, each run to its end, without the repeats that fill any time left."""
    return default_portfolio(shape, training, 10, (), **options)


@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
@each_page
def test_the_examples_give_what_is_shown(page, reader, monkeypatch):
    if page.stem == "README":
        monkeypatch.setattr(_PORTFOLIO, _default_blend)
    write_files(page)
    reader.follow(page)


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("```python\nimport learnloop as ll\nll.agent('Taxi', stepz=5)\n```", "stepz"),
        ("```python\nimport learnloop as ll\nll.Estimate(1, 0, 2).lower\n```", "lower"),
        ("```\n>>> model\n```", "model"),
        ("```\nlearnloop inspect absent.csv\n```", "absent.csv"),
        ("```console\n$ learnloop inspect data.csv --targte y\n```", "targte"),
        ("```sh\npip install '.[servre]'\n```", "servre"),
        ("```sh\nlearnlop demo\n```", "Cannot run"),
        ("<!-- not run: it blocks -->\n```sh\nlearnloop serve a.model --prot 80\n```", "prot"),
        ("```ini\nExecStart=/bin/learnloop serve a.model --workers many\n```", "integer"),
        ('```\nxfilter "/bin/learnloop mail filtre a.model"\n```', "filtre"),
        ("<!-- run: Call -->\n\n| Idea | Call |\n| --- | --- |\n| `unread` | `1`, `unknown` |", "unknown"),
        ("```python\n1 / 3  # 0.34\n```", "shows"),
        ("```python\n2, False  # 2, True: both\n```", "shows"),
        ("```python\n['a']\n# ['b']\n```", "shows"),
        ("```python\ndict(a=1, c=2)  # a, b (the second)\n```", "shows"),
        ("```pycon\n>>> 1 + 1\n3\n```", "shows"),
        ("```python\nprint('a b')\nprint('c')\n```\n\n```\na b\n```", "shows"),
        ("```python\nprint('a\\nb')\n```\n\n```\na b\n```", "shows"),
        ("```python\nprint('3 cats')\n```\n\n<!-- varies: by day -->\n```\n4 dogs\n```", "shows"),
        ("```console\n$ learnloop bandit new a.model x y\nMade it.\n```", "shows"),
    ],
)
def test_a_wrong_example_fails(example, complaint, reader, tmp_path):
    (page := tmp_path / "page.md").write_text(example)
    with pytest.raises(Exception, match=complaint):
        reader.follow(page)


def test_few_examples_are_excused():
    excuses = [block.excuse for page in PAGES for block in blocks(page)]
    assert sum(map(bool, excuses)) <= len(excuses) / 20


def _anchors(page):
    titles = [title.content for opening, title in pairwise(read(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_resolve(page):
    for link in inlines(page, "link_open"):
        path, _, anchor = link.attrs["href"].partition("#")
        if "://" not in path:
            assert (target := page.parent / path if path else page).exists()
            assert not anchor or anchor in _anchors(target)


@each_page
def test_what_the_text_names_exists(page):
    for span in (code.content for code in inlines(page, "code_inline")):
        for name in re.findall(r"\bll\.([\w.]*\w)", span):
            reduce(getattr, name.split("."), ll)
        for script in re.findall(r"\bbenchmarks/[\w.]+", span):
            assert (ROOT / script).exists()
        command, rest = command_of(span.removeprefix("learnloop ").split())
        if not hasattr(command, "commands"):
            assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(rest))) <= options_of(command), span
        elif span.startswith("learnloop "):
            assert not rest or not rest[0].islower() or rest[0] == "--help", span


def test_the_readme_quotes_the_scores_that_the_pages_give():
    quoted = re.findall(r"^\| \[.*?\]\((\S+?)\)(.*\d\.\d\d.*)", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert quoted
    for page, row in quoted:
        given = re.findall(r"\d+\.\d+", (ROOT / page).read_text(encoding="utf-8"))
        for whole, digits in re.findall(r"(\d+)\.(\d\d+)", row):
            assert f"{whole}.{digits}" in {f"{float(own):.{len(digits)}f}" for own in given}, page


def _spans(name):
    return [code.content for code in inlines(ROOT / "docs" / name, "code_inline")]


def test_the_reference_has_every_public_name():
    assert {name for span in _spans("reference.md") for name in re.findall(r"^ll\.(\w+)", span)} == set(ll.__all__)


def test_the_reference_has_every_command():
    section = (ROOT / "docs/reference.md").read_text(encoding="utf-8").split("## Commands")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (.+?) \|", section, re.MULTILINE)[1:])
    assert set(re.findall(r"`([a-z ]*[a-z])[ A-Z]*`", first_cells)) == set(all_commands())


@pytest.mark.parametrize(
    ("module", "pages"),
    [("models", "models few-labels"), ("steps", "preparing"), ("losses", "preparing"), ("games", "reference")],
)
def test_each_name_in_a_module_is_described(module, pages):
    words = {word for page in pages.split() for span in _spans(f"{page}.md") for word in re.findall(r"\w+", span)}
    assert set(getattr(ll, module).__all__) <= words


_SIZES = {
    "Any table": "data.limits.MOST_COLUMNS data.limits.MOST_CELL_BYTES features.text.MOST_CHARACTERS",
    "`learn`": "data.limits.MOST_CLASSES supervised.several.MOST_TARGETS supervised.learn.MOST_FOLDS "
    "supervised.capacity._CELLS_A_SECOND",
    "Named models": "models.settings.MOST_COMBINATIONS models.polynomial.MOST_TERMS",
    "`evaluate`": "evaluation.long_table.MOST_HELD_ROWS evaluation.labelled.SAMPLE_ROWS",
    "`drift`": "supervised.drift.FEWEST_ROWS supervised.drift.MOST_ROWS",
    "`update`": "supervised.updates.update.FEWEST_ROWS",
    "`serve`": "serving.messages.MOST_REASONS serving.service.MOST_EXPLAINED_ROWS",
    "`spam_filter`": "mail.parsing.MOST_BODY_CHARACTERS",
    "`label`": "supervised.labelling.asking.MOST_ASKED",
    "`cluster`": "unsupervised.clustering.cluster.MOST_GROUPS",
    "`outliers`": "unsupervised.anomalies.fitting.MOST_REFERENCES",
    "`reduce`": "unsupervised.reducing.fitting.MOST_COMPONENTS unsupervised.reducing.fitting.MOST_NETWORK_INPUTS",
    "`density`": "unsupervised.densities.fitting.MOST_COLUMNS unsupervised.densities.kernel.MOST_KERNELS",
    "`language_model`": "language.corpus.MOST_CHARACTERS language.model.MOST_GENERATED",
    "`itemsets`, `rules`": "unsupervised.baskets.frequent.MOST_ITEMSETS unsupervised.baskets.deriving.MOST_RULES",
    "`forecast`": "forecasting.planning.LONGEST_HORIZON forecasting.panel.MOST_CELLS",
    "`policy`": "reinforcement.logged.log.MOST_ACTIONS reinforcement.logged.crossfit.MOST_TRAINING_ROWS",
    "`bandit`": "reinforcement.bandits.actions.MOST_ACTIONS",
    "`agent`": "reinforcement.agents.agent._MOST_CELLS reinforcement.agents.agent._MOST_INPUTS",
}


@pytest.mark.parametrize("where", _SIZES)
def test_the_stated_sizes_are_those_in_the_code(where):
    text = (ROOT / "docs/limits.md").read_text(encoding="utf-8").replace(" million", ",000,000")
    rows = re.search(rf"^\| {where} \|.*\n(\| \|.*\n)*", text, re.MULTILINE)[0]
    for name in _SIZES[where].split():
        assert f"{resolve_name(f'learnloop.{name}'):,}" in re.findall(r"\d[\d,]*\d|\d", rows), name
