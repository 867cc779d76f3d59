import pytest
from servers import feedback, new_rows, predict, running, status
from support import quick_learn

pytestmark = pytest.mark.browser

ROWS, TRUTHS = new_rows(300)
SCRIPT = "<img src=x onerror=\"document.title='ran'\">"


@pytest.fixture(scope="module")
def client(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    models["churn"].save(folder / "churn.model")
    (folder / "costs.toml").write_text("keep = {no = 0, yes = 10}\ncall = {no = 8, yes = 0}\nreview = 2")
    with running(folder / "churn.model", "--costs", folder / "costs.toml", "--token", "sesame") as client:
        client.headers["authorization"] = "Bearer sesame"
        answers = predict(client, [row | {"fee": 3 * (row["fee"] or 9), SCRIPT: SCRIPT} for row in ROWS])
        feedback(client, answers[:150], TRUTHS["churn"][:150])
        yield client


@pytest.fixture
def page(browser, client):
    page, asked, errors = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address := str(client.base_url))
    page.get_by_label("Token").fill("sesame")
    page.get_by_role("button", name="Unlock").click()
    page.locator("#content").wait_for()
    yield page
    assert all(url.startswith((address, "data:")) for url in asked)
    assert not errors
    page.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_it_shows_volume_scores_and_drift_within_the_window(page, client, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert "feel a change in 'fee'" in page.locator("#verdict").inner_text()
    assert page.locator("#volume > i[title*='300 rows, 150 labelled']").bounding_box()["height"] > 100
    assert f"{status(client)['score']['promised']['auc']['value']:.3g}" in page.locator("#score").inner_text()
    assert page.locator("#drift td").first.inner_text() == "fee"
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_tried_row_shows_its_reasons_or_its_fault_and_is_not_journalled(page, client):
    page.get_by_label("tenure").fill("71")
    page.get_by_role("button", name="Predict").click()
    page.locator("#answer .bars").get_by_text("tenure = 71").wait_for()
    page.get_by_label("tenure").fill("many")
    page.get_by_role("button", name="Predict").click()
    page.get_by_text("'tenure' is 'many'").wait_for()
    assert status(client)["predictions"] == 300


def test_a_waiting_row_is_labelled_and_corrected_and_its_text_stays_text(page, client):
    first, card = client.get("/review").json()["rows"][0]["id"], page.locator(".waiting").first
    assert card.inner_text().count(SCRIPT) == 2
    for label in ("yes", "no"):
        card.get_by_role("button", name=label).click()
        card.get_by_role("button", name=label, pressed=True).wait_for()
    assert feedback(client, [{"id": first}], ["no"]).json()["repeated"] == 1
    assert page.title() == "Predicting churn"


def test_the_form_writes_numbers_as_the_training_file_did(browser, tmp_path):
    (tmp_path / "a.csv").write_text("kg;heavy\n" + "0,75;no\n1,234;no\n2,5;yes\n" * 20)
    quick_learn(tmp_path / "a.csv", "heavy", keep=["kg"], split="random").save(tmp_path / "a.model")
    with running(tmp_path / "a.model") as client, browser.new_page() as page:
        page.goto(str(client.base_url))
        page.get_by_role("button", name="Predict").click()
        page.locator("#answer .stats").wait_for()
        assert page.get_by_label("kg").input_value() == "1,234"
        assert page.locator("#answer .value").first.inner_text() == "no"
