"""Learn the Shakespeare text, and score its last tenth beside Kneser-Ney n-gram models.

python benchmarks/language.py [DATA_FOLDER] [--seconds 120 | --steps N] [--seed 0]
"""

import argparse
import time
from pathlib import Path

import learnloop as ll

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    started, path = time.monotonic(), given.data / "text" / "shakespeare.txt"
    model = ll.language_model(path, seconds=given.seconds, steps=given.steps, seed=given.seed)
    print(f"Took {time.monotonic() - started:.1f} s, and {time.process_time():.1f} s of CPU time.\n{model}")
    print(f"The network alone: {model.network_bits}")
    print(f"Bits saved on the 4-gram model: {model.gain}\n")
    print(model.generate("ROMEO:\n"))
