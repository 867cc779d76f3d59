"""What a model is shown of the inputs."""

from learnloop.frozen import frozen


@frozen
class Encoding:
    """The recipe that `fit_encoder` follows inside each fold."""

    smooth: bool = False  # Scaled numbers with none missing, and one-hot codes. Trees need neither.
    ramps: int = 0  # Pieces in each number's piecewise-linear embedding.
    ramp_height: float = 1.0
    embeddings: bool = False  # Codes of wide categories, for a network to embed.
    pairs: int = 0  # The most pairs of categories to encode by the target.
    tokens: bool = False
    plain: bool = False  # The user's own columns, with nothing derived from them or from the target.
