"""A request that cannot be met."""

from collections.abc import Sequence
from http import HTTPStatus

from learnloop.errors import LearnloopError


class Refusal(LearnloopError):
    """`place` is the path to the fault in the request's JSON, such as `("rows", 3, "tenure")`."""

    def __init__(
        self, message: str, place: Sequence[str | int] = (), status: HTTPStatus = HTTPStatus.UNPROCESSABLE_ENTITY
    ) -> None:
        super().__init__(message)
        self.place, self.status = tuple(place), status
