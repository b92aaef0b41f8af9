"""What a version's heads on a whole window predict, by name."""

from functools import cached_property
from typing import Self

from pydantic import BaseModel, Field, model_validator

from madstream.messages.verdict import HARMLESS, Name


class Heads(BaseModel, frozen=True):
    """A window's probabilities lie in one row: the labels', the categories', then the targets'."""

    labels: tuple[Name, ...] = Field(min_length=2)  # one applies
    categories: tuple[Name, ...] = ()  # any may apply
    targets: tuple[Name, ...] = ()  # one applies, to an abusive post
    harms: tuple[Name, ...] = ()  # the categories that flag a post whatever its label

    @model_validator(mode="after")
    def _keep_names_apart(self) -> Self:
        if self.labels[0] != HARMLESS:
            raise ValueError(f"the first label must be {HARMLESS}")
        scored = self.labels + self.categories  # a policy's thresholds go by these
        if len(set(scored)) < len(scored):
            raise ValueError("each label and category needs a name of its own")
        if not set(self.harms) <= set(self.categories):
            raise ValueError("each harm must be one of the categories")
        return self

    @cached_property
    def harm_columns(self) -> list[int]:
        return [len(self.labels) + self.categories.index(name) for name in self.harms]

    @cached_property
    def columns(self) -> tuple[slice, slice, slice]:
        """Where the labels, the categories and the targets lie in a row."""
        first, second = len(self.labels), len(self.labels) + len(self.categories)
        return slice(0, first), slice(first, second), slice(second, second + len(self.targets))
