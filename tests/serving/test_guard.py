import pytest
from servers import new_rows, serving, status

BODY = {"rows": new_rows(1)[0]}
DATA_PATHS = ["/status", "/review", "/metrics", "/openapi.json"]


@pytest.fixture(scope="module")
def local(models, tmp_path_factory):
    with serving(models["churn"], tmp_path_factory.mktemp("local")) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "origin": "http://localhost:3000"},
        {"host": "rebound.example:8000", "origin": "http://rebound.example:8000", "sec-fetch-site": "same-origin"},
        {"host": "localhost.rebound.example"},
    ],
    ids=str,
)
def test_another_sites_page_can_neither_read_nor_post(local, headers):
    before = status(local)["predictions"]
    responses = [local.get(path, headers=headers) for path in DATA_PATHS]
    responses += [local.post("/predict", json=BODY, headers=headers), local.options("/predict", headers=headers)]
    assert {response.status_code for response in responses} == {403}
    assert not any("access-control-allow-origin" in response.headers for response in responses)
    assert status(local)["predictions"] == before


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:8000", "[::1]:8000", "[::1]"])
def test_its_own_page_and_local_programs_are_answered(local, host):
    for headers in ({}, {"origin": f"http://{host}"}, {"sec-fetch-site": "same-origin"}):
        assert local.post("/predict", json=BODY, headers=headers | {"host": host}).status_code == 200


def test_a_form_cannot_post(local):
    response = local.post("/predict", content='{"rows": []}', headers={"content-type": "text/plain"})
    assert response.status_code == 415


def test_the_page_may_be_linked_to_but_not_framed(local):
    response = local.get("/", headers={"sec-fetch-site": "cross-site"})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_a_token_guards_all_data_and_allows_any_host_name(models, tmp_path):
    with serving(models["churn"], tmp_path, token="sesame") as client:
        for given in (b"", b"Bearer", b"Bearer sesam", b"Basic sesame", "Bearer sésame".encode()):
            client.headers = {b"authorization": given}
            responses = [*map(client.get, DATA_PATHS), client.post("/predict", json=BODY), client.post("/feedback")]
            assert {response.status_code for response in responses} == {401}
        assert client.get("/health").status_code == client.get("/").status_code == 200
        client.headers = {"authorization": "Bearer sesame", "host": "models.example"}
        assert {client.get(path).status_code for path in DATA_PATHS} == {200}
