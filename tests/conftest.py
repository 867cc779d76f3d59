import pytest
from support import BOOSTING, LINEAR, NETWORK, TARGETS, customers, fixed, only, quick_learn


@pytest.fixture(scope="session")
def models():
    """A blend for each target of `customers()`."""
    recipe = fixed(LINEAR, BOOSTING, NETWORK)
    return {target: quick_learn(only(customers(), target), target, models=recipe) for target in TARGETS}


@pytest.fixture(params=TARGETS)
def model(request, models):
    return models[request.param]
