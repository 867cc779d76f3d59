"""Write the named kept files. Once a format has been released, its files stay as they are: add others beside them."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from kept.makers import HERE, everything

    for name in sys.argv[1:]:
        make, record = everything()[name]
        result = make()
        result.save(HERE / f"{name}.model")
        record(result).write_csv(HERE / f"{name}.csv")
