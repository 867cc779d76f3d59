"""Generated mail."""

from functools import cache

import numpy as np

import learnloop as ll

COMMON = [
    "the",
    "a",
    "and",
    "for",
    "you",
    "this",
    "with",
    "today",
    "please",
    "about",
    "your",
    "from",
    "have",
    "will",
    "our",
]
GOOD = [
    "meeting",
    "agenda",
    "patch",
    "review",
    "lunch",
    "minutes",
    "draft",
    "budget",
    "kernel",
    "release",
    "thanks",
    "tomorrow",
]
BAD = [
    "free",
    "viagra",
    "money",
    "winner",
    "casino",
    "pills",
    "offer",
    "cheap",
    "loans",
    "prize",
    "bonus",
    "guaranteed",
]
ENVELOPE = b"From someone@example.org Thu Aug 22 12:36:23 2002\n"


def letter(body, subject="Hello", author="pat@example.org", headers=""):
    return f"From: {author}\nTo: me@example.org\nSubject: {subject}\n{headers}\n{body}\n".encode()


def letters(spam, count=40, seed=0):
    """Return messages that only their words tell apart."""
    rng = np.random.default_rng([seed, spam])

    def words(size):
        return " ".join(rng.choice([*COMMON, *(BAD if spam else GOOD)], size))

    return [letter(words(25), words(3), f"user{rng.integers(10**6)}@example.org") for _ in range(count)]


def mbox(messages):
    return b"".join(ENVELOPE + message + b"\n" for message in messages)


@cache
def learned():
    return ll.spam_filter(ham=letters(False, 120), spam=letters(True, 120))
