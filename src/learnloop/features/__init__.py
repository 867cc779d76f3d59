"""Columns to matrices.

A `Featurizer` turns typed columns into arrays without looking at any label. An `Encoding` is then fitted inside each
fold, and is lowered into the graph beside the model that it feeds.
"""
