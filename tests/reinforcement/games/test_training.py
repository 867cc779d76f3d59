import pytest
from worlds import Nim

import learnloop as ll
from learnloop.reinforcement.games import ConnectFour, NoughtsAndCrosses, match, searcher, self_play


@pytest.fixture(scope="module")
def nim():
    return self_play(Nim(), games=300, depth=1, judged=40)


def test_self_play_discovers_the_rule_of_nim(nim):
    assert [nim.of(Nim())(counters) > 0 for counters in range(1, 17)] == [True, True, True, False] * 4
    assert [searcher(Nim(), nim, depth=1)(counters) for counters in (21, 18, 15)] == [1, 2, 3]


def test_the_same_seed_learns_the_same_and_saving_keeps_it(nim, tmp_path):
    self_play(Nim(), games=300, depth=1, judged=40).save(tmp_path / "nim")
    loaded = ll.load(tmp_path / "nim")
    assert (loaded.of(Nim())(9), loaded.score) == (nim.of(Nim())(9), nim.score)


def test_an_evaluation_is_refused_by_another_game(nim):
    with pytest.raises(ll.LearnloopError, match=r"learned for Nim.*game of Connect Four"):
        searcher(ConnectFour(), nim)(ConnectFour().start())


def test_it_makes_search_stronger_at_connect_four():
    learned = self_play(ConnectFour(), games=400, depth=2, judged=60)
    assert learned.score.wins > 2 * learned.score.losses
    assert not learned.findings


def test_where_search_alone_is_perfect_it_claims_no_gain():
    learned = self_play(NoughtsAndCrosses(), games=3, depth=9, judged=4)
    assert [finding.kind for finding in learned.findings] == ["no_better_than_baseline"]


def test_features_must_be_numbers_of_one_length():
    ragged = type("Ragged", (Nim,), {"features": lambda _, counters: [1] * counters})
    with pytest.raises(ll.LearnloopError, match="always of one length"):
        self_play(ragged())


def test_a_match_changes_sides_and_refuses_an_illegal_move():
    def perfect(counters):
        return counters % 4 or 1

    even = match(Nim(), perfect, perfect, games=20)
    assert (even.wins, even.losses) == (10, 10)
    assert match(Nim(), perfect, lambda _: 1, games=5, opening=0).wins == 5
    with pytest.raises(ll.LearnloopError, match="chose 4, which is not legal"):
        match(Nim(), perfect, lambda _: 4)
