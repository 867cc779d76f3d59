import numpy as np
import pytest
from logs import OFFERS, covers, offers, sale_chances, true_value
from servers import feedback, predict, serving

import learnloop as ll


def test_a_served_bandits_journal_teaches_and_judges_a_policy(tmp_path, monkeypatch):
    rng, seeded = np.random.default_rng(1), np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: seeded(seed))  # The server's draws too.
    with serving(ll.bandit(OFFERS, epsilon=0.5, bits=12), tmp_path) as client:
        for batch in range(9):
            rows = offers(51, seed=batch).select("age", "plan", reward=1)  # A caller's own `reward` is not the truth.
            answers = predict(client, rows.to_dicts())[:50]
            chances = sale_chances(rows)[np.arange(50), np.searchsorted(OFFERS, [own["action"] for own in answers])]
            feedback(client, answers, (rng.random(50) < chances).tolist())
    policy = ll.policy(tmp_path / "served.model.journal")
    assert (policy.rows, [finding.kind for finding in policy.findings][:1]) == (450, ["blank_rewards"])
    assert [column.name for column in policy.columns] == ["age", "plan"]
    assert covers(policy.value, true_value(policy))
    assert covers(policy.values["uniform"].value, sale_chances(offers(3000)).mean())


def test_a_journal_with_no_choices_is_explained(tmp_path):
    with serving(ll.bandit(2, bits=10), tmp_path), pytest.raises(ll.DataError, match="no bandit's choices"):
        ll.policy(tmp_path / "served.model")
