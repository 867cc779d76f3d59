import subprocess
import sys

from support import customers, only

SCRIPT = """
import sys
from learnloop.cli.app import main
try:
    main()
finally:
    print("lightgbm" in sys.modules, "sklearn" in sys.modules)
    import sklearn.tree
"""


def test_a_command_that_boosts_loads_no_scikit_learn_and_can_still_import_it(tmp_path):
    only(customers(100), "churn").write_csv(tmp_path / "rows.csv")
    arguments = ["learn", "rows.csv", "--target", "churn", "--models", "boosting(rounds=3)", "--seconds", "600"]
    command = [sys.executable, "-c", SCRIPT, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.endswith("True False\n")
