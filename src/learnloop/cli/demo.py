import tempfile
from pathlib import Path

from learnloop.cli.printing import command_line, note, show


def demo() -> None:
    """Run the main job on the Wisconsin breast cancer table that scikit-learn ships."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from learnloop.cli.evaluate import evaluate
    from learnloop.cli.learn import learn
    from learnloop.loading import load

    shipped = load_breast_cancer()
    table = pl.DataFrame(shipped.data, schema=list(map(str, shipped.feature_names)))
    table = table.with_columns(diagnosis=shipped.target_names[shipped.target]).sample(fraction=1, shuffle=True, seed=0)
    folder = Path(tempfile.mkdtemp(prefix="learnloop-demo-"))
    known, fresh, model = folder / "known.csv", folder / "fresh.csv", folder / "diagnosis.model"
    table.head(-100).write_csv(known)
    table.tail(100).write_csv(fresh)

    note(f"$ {command_line('learn', known, '--target', 'diagnosis', '--seconds', '10', '-o', model)}\n")
    learn([known], ["diagnosis"], seconds=10, output=model)
    note(f"\n$ {command_line('evaluate', model, fresh)}\n")
    evaluate(model, [fresh])
    note(f"\n$ {command_line('predict', model, fresh)}    # the first rows, without their own columns\n")
    show(load(model).predict(fresh).head(3).write_csv(float_precision=3))
