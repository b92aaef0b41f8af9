"""Which versions get live traffic, as Triton announces it to its clients."""

import hashlib
from typing import Literal

from pydantic import BaseModel, Field, RootModel

from madstream.messages.text import encode_text
from madstream.messages.verdict import MODEL_NAME

# Among the parameters of Triton's model `mad`: the roles, and how each model's loads have gone.
ROLES_PARAMETER = "roles"
LOADS_PARAMETER = "loads"

Mode = Literal["shadow", "canary"]


class Candidate(BaseModel, frozen=True):
    """A version on trial. A canary's verdicts are published, and a shadow's only compared."""

    version: int
    mode: Mode
    percent: float = Field(gt=0, le=100)

    def takes(self, post_id: str) -> bool:
        """Whether a canary scores this post. One that it takes, it takes at any higher percent."""
        digest = hashlib.sha256(encode_text(post_id)).digest()
        return int.from_bytes(digest[:4], "big") < self.percent / 100 * 2**32


class Roles(BaseModel, frozen=True):
    live: int
    candidate: Candidate | None = None


class Load(BaseModel):
    """Triton tries again each second to load a model that fails."""

    failures: int = 0
    cause: str = ""
    is_resting: bool = False  # it has lost a process, and is unloaded for a while


Loads = RootModel[dict[str, Load]]  # by the name of each model that Triton is meant to hold


def model_of(version: int, for_long_texts: bool = False) -> str:
    """Name a model under which Triton serves one version, whatever its role."""
    return f"{MODEL_NAME}-{version}{'-long' * for_long_texts}"


def models_of(version: int) -> list[str]:
    return [model_of(version), model_of(version, for_long_texts=True)]
