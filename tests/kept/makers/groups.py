from kept.makers import ROWS
from support import TARGETS, customers

import learnloop as ll


def predictions(result):
    return result.predict(ROWS)


KEPT = {
    "kmeans": (lambda: ll.cluster(customers(60), 3, method="kmeans", ignore=TARGETS), predictions),
    "mixture_groups": (lambda: ll.cluster(customers(60), 2, method="mixture", ignore=[*TARGETS, "note"]), predictions),
    "outliers": (lambda: ll.outliers(customers(24), ignore=[*TARGETS, "note"]), predictions),
}
