"""Components, densities and a language model."""

from dataclasses import replace

import polars as pl
from kept.makers import ROWS
from support import TARGETS, customers

import learnloop as ll
from learnloop.language.network import LanguageRecipe
from learnloop.models.autoencoder import Autoencoder


def table():
    return customers(80).drop(*TARGETS, "note", "town")


def autoencoder():
    """The default layers would make a file of 270 kB."""
    reduced = ll.reduce(table(), 2, method="autoencoder")
    small = Autoencoder(2, layers=(8,)).fit(reduced.space.transform(ll.read_table(table())))
    return replace(reduced, codec=small, mapper=small)


def language():
    recipe = LanguageRecipe((50,), context=3, embedding=4, layers=(16,), rate=0.03)
    return ll.language_model(customers(100), "note", steps=recipe)


def predictions(result):
    return result.predict(ROWS)


def components(result):
    return pl.concat([result.predict(ROWS), result.map(ROWS)], how="horizontal")


KEPT = {
    "density": (lambda: ll.density(table(), components=2), predictions),
    "pca": (lambda: ll.reduce(table(), 2), components),
    "autoencoder": (autoencoder, components),
    "rbm": (lambda: ll.reduce(table(), 2, method="rbm"), components),
    "language": (language, predictions),
}
