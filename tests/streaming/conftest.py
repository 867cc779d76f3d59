import pytest


@pytest.fixture(params=["linear", "nonlinear"])
def kind(request):
    return request.param
