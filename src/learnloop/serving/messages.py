"""The bodies of requests and responses."""

from typing import Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from learnloop.journal.refusal import Refusal

LONGEST_ID = 200
MOST_REASONS = 20

Id: TypeAlias = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_ID)] | int


class _Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")  # A misspelt option must not pass unnoticed.
    shape: ClassVar[str]

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            faults = error.errors(include_input=False)
            fault = next((fault for fault in faults if fault["type"] == "missing"), faults[0])
            # pydantic ends the path with the branch of a union that it tried.
            place = [part for part in fault["loc"] if not str(part).startswith("constrained-")]
            where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
            raise Refusal(f"{where or 'The body'}: {fault['msg']}. Send {cls.shape}.", place) from error


class PredictRequest(_Request):
    shape = '{"rows": [{"column": value, ...}, ...]}'

    rows: list[dict[str, Any]]
    ids: list[Id | None] | None = Field(
        None, description="One for each row, where null asks for a new one. By default, each row's own `id`, if any."
    )
    reasons: Annotated[int, Field(ge=0, le=MOST_REASONS)] | bool = Field(
        0, description="How many of each row's strongest reasons to add. True means 3."
    )
    record: bool = Field(True, description="False makes this a trial, which is not journalled and has no ids.")


class Label(_Request):
    id: Id
    label: Any


class FeedbackRequest(_Request):
    shape = '{"labels": [{"id": id, "label": value}, ...]}'

    labels: list[Label]
    new_classes: bool = Field(False, description="Accept classes that the model has not met, rather than as typos.")


class Prediction(BaseModel):
    """The columns of `predict`, then any action, expected cost and reasons."""

    model_config = ConfigDict(extra="allow")

    id: Id | None


class PredictResponse(BaseModel):
    predictions: list[Prediction]
    model_version: str
    warnings: list[str]


class FeedbackResponse(BaseModel):
    new: int
    corrected: int
    repeated: int


class ErrorResponse(BaseModel):
    detail: str = Field(description="The cause and the cure. It counts rows from 1.")
    loc: list[str | int] = Field(description="The path to the fault in the request's JSON, counting from 0.")
