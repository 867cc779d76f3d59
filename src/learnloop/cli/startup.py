"""A saving that only a process of our own can afford."""

import sys
from traceback import walk_stack


def hide_sklearn_from_lightgbm() -> None:
    """Have LightGBM, if a fit comes to need it, load without scikit-learn and pandas: most of its import time.

    That costs only its `LGBMClassifier` and its taking frames. So neither the library nor a command that runs the
    user's code may do it.
    """
    sys.meta_path.insert(0, _Hider())


class _Hider:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        # Going by who asks leaves them to any other thread that wants them meanwhile.
        askers = (frame.f_globals.get("__package__") for frame, _ in walk_stack(None))
        if name in ("sklearn", "pandas") and "lightgbm" in askers:
            raise ModuleNotFoundError(name)
