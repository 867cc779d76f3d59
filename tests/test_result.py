"""What every kind of result promises, checked on the kept files."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from kept.makers import HERE, everything
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app
from learnloop.findings import Finding
from learnloop.result import Result

each_kind = pytest.mark.parametrize("path", [HERE / f"{name}.model" for name in everything()], ids=list(everything()))


@each_kind
def test_show_prints_it_again_as_text_and_as_json(path):
    text, plain = (
        CliRunner().invoke(app, ["show", str(path), *more], catch_exceptions=False) for more in ([], ["--json"])
    )
    result = ll.load(path)
    views = getattr(result, "views", ())
    assert text.stdout.strip() == "\n\n".join(map(str, views or [result])).strip()
    assert len(json.loads(plain.stdout)) == len(views) if views else "findings" in json.loads(plain.stdout)


@each_kind
def test_its_repr_is_one_line(path):
    text = repr(ll.load(path))
    assert (text[0], text[-1], text.count("\n")) == ("<", ">", 0)


@each_kind
def test_saving_it_again_and_again_gives_the_same_bytes(path, tmp_path):
    ll.load(path).save(tmp_path / "first.model")
    ll.load(tmp_path / "first.model").save(tmp_path / "second.model")
    assert (tmp_path / "first.model").read_bytes() == (tmp_path / "second.model").read_bytes()


@each_kind
def test_its_page_has_a_verdict(path):
    result = ll.load(path)
    assert isinstance(result, Result | ll.OnlineLearner)
    assert not isinstance(result, Result) or result.page().verdict.endswith(".")


def test_opening_any_of_them_imports_no_library_for_learning():
    script = f"""
import sys
from dataclasses import replace
import learnloop as ll
for path in {[str(path) for path in HERE.glob("*.model")]!r}:
    str(ll.load(path))
print(*sorted({{"sklearn", "lightgbm", "onnx", "pandas", "matplotlib", "torch", "implicit"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_caution_comes_first_in_print_and_on_the_page_however_much_else_was_noticed():
    mended = [Finding("spellings", (), f"Mended {number}.") for number in range(20)]
    model = replace(ll.load(HERE / "churn.model"), findings=(*mended, Finding("model_failed", (), "One failed.")))
    notes = next(section.blocks for section in model.page().sections if section.title == "Findings")
    assert str(model).index("One failed.") < str(model).index("Mended 0.")
    assert notes[0].text == "One failed."
