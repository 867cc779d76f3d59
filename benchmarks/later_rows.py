"""Learn from the start of real series, and ask whether the interval holds the score on the next sixth of the rows."""

from honesty_runs import learn, options

import learnloop as ll

# File, target, the step that thins it to a quick size, and the split.
SERIES = [
    ("series/bike_daily.csv", "cnt", 1, "auto"),
    ("series/bike_hourly.csv.gz", "cnt", 7, "auto"),
    ("tables/auto_mpg.csv.gz", "Miles_per_Gallon", 1, "auto"),
    ("streams/elec2.csv.gz", "class", 15, "time"),
    ("tables/bank_marketing.csv.gz", "deposit", 15, "time"),
]

if __name__ == "__main__":
    given, covered = options(__doc__, runs=3).parse_args(), []
    for file, target, step, split in SERIES:
        table = ll.read(given.data / file).gather_every(step)
        for run in range(given.runs):
            start = int((0.5 + 0.3 * run / max(given.runs - 1, 1)) * len(table))
            model = learn(table[:start], target, given.seconds, given.seed, split=split)
            metric = model.evaluation.metric
            reported = model.evaluation.scores[metric]
            later = model.evaluate(table[start : start + len(table) // 6]).scores[metric].value
            covered.append(reported.low <= later <= reported.high)
            print(f"{file:<30}{start:>6} rows: {metric} {reported}, later {later:.3g}")
    print(f"covered in {sum(covered)} of {len(covered)}")
