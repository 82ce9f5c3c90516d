"""The bodies of the API, as its OpenAPI description gives them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from mhqa_plugin.corpus.limits import MAX_QUESTION_CHARACTERS

QuestionText = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]
Scalar = str | bool | int | float


class Search(BaseModel):
    # Or paragraphs under another key would silently give way to the corpus.
    model_config = ConfigDict(extra="forbid")

    question: QuestionText = Field(examples=["Who leads the team that approves parental leave?"])
    within: list[str] | str | None = Field(
        None, description="Patterns as in a .gitignore. Only files that match one are searched."
    )
    where: dict[str, list[Scalar] | Scalar] | None = Field(
        None, description="What a passage's fields must be. A key that ends in ! must not be so."
    )
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="The least confidence of an answer, or `chance` of a passage."
    )


class Ask(Search):
    paragraphs: list[Any] | dict[str, Any] | str | None = Field(
        None,
        description="Read in place of the corpus: texts, a title-to-text map, or any form that a "
        "record's paragraphs may have.",
    )
    id: str | int | None = Field(None, description="Comes back in the line, as text.")


class Passages(BaseModel):
    passages: list[dict[str, Any]] = Field(description="Best first, each as in `retrieved`.")


class Line(BaseModel):
    """The line that `allennlp predict` writes. These are its main keys."""

    model_config = ConfigDict(extra="allow")

    id: str
    answer: str = Field(description="Empty if none was found.")
    answer_type: str = Field(description="span, yes, no or none.")
    confidence: float
    best_guess: str | None = None
    evidence: list[dict[str, Any]] | None = Field(None, description="Only over the corpus.")
    retrieved: list[dict[str, Any]] | None = Field(None, description="Only over the corpus.")
    steps: list[dict[str, Any]] | None = Field(None, description="Only over the corpus.")
    alternatives: list[dict[str, Any]] | None = Field(None, description="Only over the corpus.")
    reasoning: dict[str, Any]


class JudgedParagraph(BaseModel):
    title: str | None = None
    text: str
    is_supporting: bool | None = None


class Feedback(BaseModel):
    question: QuestionText
    paragraphs: list[JudgedParagraph] = Field(min_length=1)
    answer: str = Field(
        max_length=5000,
        description="Words of a paragraph or a title, yes, no, or empty if there is no answer.",
    )
    paragraph: int | None = Field(None, description="Where the answer was marked, from 0.")
    start: int | None = Field(None, ge=0, description="And where in its text, in code points.")


class Saved(BaseModel):
    id: str
    answer: str = Field(description="As it was stored.")


class Removed(BaseModel):
    id: str


class Document(BaseModel):
    source: str
    passages: int
    read_at: str | None = Field(description="In ISO 8601.")
    warning: str | None = Field(description="What was left out of it.")


class Skipped(BaseModel):
    source: str
    reason: str


class Documents(BaseModel):
    documents: list[Document]
    skipped: list[Skipped]
    ignored: int
    num_documents: int
    num_skipped: int
    next: int | None = Field(description="The `offset` of the next page, if there is one.")


class Health(BaseModel):
    status: str


class Failure(BaseModel):
    error: str
