"""Each module here makes the kept files of one job, and says what is recorded of them.

A module has `KEPT`, a dict from a name to two functions. The first takes nothing and returns a small result. The second
takes that result and returns a frame. `python tests/kept/keep.py NAME` writes NAME.model and NAME.csv from them.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

HERE = Path(__file__).parents[1]
ROWS = HERE / "rows.csv"  # Twelve rows like `support.customers`, without its targets.


def everything():
    return {
        name: functions
        for module in iter_modules(__path__)
        for name, functions in import_module(f"{__name__}.{module.name}").KEPT.items()
    }
