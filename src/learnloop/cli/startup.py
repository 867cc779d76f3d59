"""A saving that only a process of our own can afford."""

import sys
from importlib import import_module


def import_lightgbm_alone() -> None:
    """Import LightGBM without scikit-learn, which is most of its import time and serves only its `LGBMClassifier`.

    The library cannot do this: the user's own program may want that class.
    """
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]  # Python then takes it as not installed.
        try:
            import_module("lightgbm")
        finally:
            del sys.modules["sklearn"]
