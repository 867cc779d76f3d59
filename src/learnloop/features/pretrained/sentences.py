"""Sentence embeddings. Reimers and Gurevych (2019), Sentence-BERT."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from learnloop.arrays import Floats, directions
from learnloop.errors import extra
from learnloop.features.pretrained.backbone import Backbone
from learnloop.frozen import frozen
from learnloop.models.graph import Graph

_CHARACTERS_A_TOKEN = 40  # Far more than any has, so that a huge cell is cut before it is tokenised.


@frozen
class SentenceBackbone(Backbone):
    batch: ClassVar[int] = 16

    name: str
    width: int
    graph: Graph
    tokenizer: str  # The text of tokenizer.json.
    most_tokens: int
    padding: int  # The token that fills a batch out.
    first_token: bool  # Whether that stands for the text, rather than the mean of all.

    __repr__ = Backbone.__repr__

    def _run(self, cells: Sequence[str]) -> Floats:
        texts = [self._tokenizer.encode(cell[: self.most_tokens * _CHARACTERS_A_TOKEN]).ids for cell in cells]
        lengths = np.array([len(tokens) for tokens in texts])
        mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        ids = np.full(mask.shape, self.padding, np.int64)
        ids[mask] = np.concatenate(texts)
        feeds = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        vectors = self.graph.run(feeds)
        if vectors.ndim == 3:
            vectors = vectors[:, 0] if self.first_token else np.einsum("ijk,ij->ik", vectors, mask.astype(np.float32))
        return directions(vectors)

    @cached_property
    def _tokenizer(self) -> Any:
        with extra("pretrained"):
            from tokenizers import Tokenizer

        cut = {"max_length": self.most_tokens, "direction": "Right", "strategy": "LongestFirst", "stride": 0}
        tokenizer = Tokenizer.from_str(json.dumps(json.loads(self.tokenizer) | {"padding": None, "truncation": cut}))
        # Version 1 has this step. Whoever also has transformers installed has an earlier one.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
