"""The format of a model version: one immutable folder, described by its version.json."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, Literal, Self

from pydantic import BaseModel, Field, ValidationError
from tokenizers import Tokenizer

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.verdict import MODEL_NAME, ModelId
from madstream.models.heads import Heads
from madstream.models.text.preparation import Preparation
from madstream.models.text.windows import PostTokenizer, Windowing

FORMAT: Final = 3

CONFIG = "config.pbtxt"  # beside the versions
MANIFEST = "version.json"
WEIGHTS = "weights.safetensors"
GRAPH = "graph.onnx"
ENCODER = "encoder.json"
TOKENIZER = "tokenizer.json"
BACKEND = "model.py"
FILES = (WEIGHTS, GRAPH, ENCODER, TOKENIZER, BACKEND)
SCREEN_WEIGHTS = "screen.safetensors"
SCREEN_GRAPH = "screen.onnx"
SCREEN_FILES = (SCREEN_WEIGHTS, SCREEN_GRAPH)  # in a version that has a screen
WORDS = "words.json"  # that tell its languages apart, in a version that has several
SECOND = "other_languages"  # a version of its own, which reads what the first encoder cannot
SECOND_MANIFEST = f"{SECOND}/{MANIFEST}"
_OPTIONAL_FILES = (*SCREEN_FILES, WORDS, SECOND_MANIFEST)

Metrics = dict[str, dict[str, float]]


class Thresholds(BaseModel, frozen=True, extra="forbid"):
    """The probabilities at or above which a post is abusive and a word is toxic."""

    post: float = Field(default=0.5, ge=0, lt=1)
    span: float = Field(default=0.5, gt=0, lt=1)
    # A token under `span` counts too if it reaches this, and scores near the post's best.
    best_word: float = Field(default=1.0, gt=0, le=1)
    # A window that the screen suspects less than this is not read by the encoder.
    screen: float = Field(default=0, ge=0, lt=1)
    # A sentence of a long post that looks harmless as a whole counts at or above this.
    passage: float | None = Field(default=None, gt=0, lt=1)


class Manifest(BaseModel, frozen=True):
    """The contents of version.json."""

    format: Literal[3] = FORMAT
    heads: Heads
    languages: tuple[str, ...] = ("en",)  # of this encoder
    word_bits: Literal[4, 8] = 8
    shifts: dict[str, float] = {}  # added to the log-odds of abuse, in each language
    preparation: Preparation
    windowing: Windowing
    thresholds: Thresholds
    recipe: dict[str, object]
    metrics: Metrics = {}
    checksums: dict[str, str]

    @property
    def has_screen(self) -> bool:
        return SCREEN_GRAPH in self.checksums

    @property
    def files(self) -> tuple[str, ...]:
        return FILES + tuple(name for name in _OPTIONAL_FILES if name in self.checksums)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")


@dataclass(frozen=True)
class Version:
    """A version folder whose format and checksums have been checked."""

    folder: Path
    manifest: Manifest
    second: "Version | None" = None

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a version folder, or the version that a model repository pins."""
        folder = _pinned_folder(path) if (path / MODEL_NAME).is_dir() else path
        try:
            document = json.loads((folder / MANIFEST).read_bytes())
            manifest = Manifest.model_validate(_upgraded(document, folder))
            found = checksums(folder, manifest.files)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise MadstreamError(
                f"{error.filename} is missing: give a whole version folder or a model repository"
            ) from None
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise MadstreamError(
                f"{folder / MANIFEST} is damaged ({cause}): copy it again"
            ) from None
        for name in manifest.files:
            if found[name] != manifest.checksums.get(name):
                raise MadstreamError(f"{folder / name} fails its checksum: copy the version again")
        if SECOND_MANIFEST not in manifest.files:
            return cls(folder, manifest)
        second = cls.open(folder / SECOND)
        if second.second or second.manifest.heads != manifest.heads:
            raise MadstreamError(f"{second.folder} must be one encoder with the heads of {folder}")
        return cls(folder, manifest, second)

    @property
    def files(self) -> list[str]:
        """Every file of the folder, manifests included."""
        nested = [f"{SECOND}/{name}" for name in self.second.files] if self.second else []
        return list(dict.fromkeys([MANIFEST, *self.manifest.files, *nested]))

    @property
    def languages(self) -> frozenset[str]:
        return frozenset(self.manifest.languages).union(
            self.second.languages if self.second else ()
        )

    def telling_words(self) -> dict[str, list[str]]:
        if WORDS in self.manifest.files:
            return json.loads((self.folder / WORDS).read_bytes())  # type: ignore[no-any-return]
        return self.second.telling_words() if self.second else {}

    @property
    def id(self) -> ModelId:
        name = self.folder.absolute().name
        number = int(name) if name.isdecimal() else 0
        return ModelId(name=MODEL_NAME, version=number, digest=digest_of(self.folder))

    def amended(self, **fields: object) -> Self:
        """Rewrite the manifest of a version that is still being made."""
        manifest = self.manifest.model_copy(update=fields)
        manifest.write(self.folder)
        return replace(self, manifest=manifest)

    def copy_to(self, folder: Path) -> list[Path]:
        """Copy the version's own files and no others. Return what was written, folders too."""
        paths = [folder / name for name in self.files]
        for name, path in zip(self.files, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.folder / name, path)
        return [*paths, *{path.parent for path in paths}]

    def including(self, *names: str) -> Self:
        """List files that were added to a version that is still being made."""
        self.amended(checksums=self.manifest.checksums | checksums(self.folder, names))
        return self.open(self.folder)

    def tokenizer(self) -> PostTokenizer:
        tokenizer = Tokenizer.from_file(str(self.folder / TOKENIZER))
        return PostTokenizer(tokenizer, self.manifest.preparation, self.manifest.windowing)


def _upgraded(document: object, folder: Path) -> object:
    """Return a manifest of any known format in today's. The folder stays as it is."""
    if not isinstance(document, dict) or document.get("format") == FORMAT:
        return document
    if document.get("format") == 2:  # format 3 only adds to it
        return document | {"format": FORMAT}
    if document.get("format") != 1:
        raise MadstreamError(
            f"{folder} has format {document.get('format')!r} and this release reads "
            f"formats up to {FORMAT}: upgrade madstream"
        )
    heads = {"labels": document.get("labels")}
    if document.get("details"):  # format 1 had these or none, and did not name them
        heads["categories"] = ["insult", "threat", "profanity", "identity_attack"]
        heads["targets"] = ["untargeted", "individual", "group", "other"]
    return document | {"format": FORMAT, "heads": heads}


def checksums(folder: Path, files: Iterable[str]) -> dict[str, str]:
    digests = {}
    for name in files:
        with (folder / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def digest_of(folder: Path) -> str:
    """Name a version by what it is: its manifest holds its settings and every file's checksum."""
    return checksums(folder, [MANIFEST])[MANIFEST][:16]


def bundled_version() -> Path:
    return _pinned_folder(bundled_repository())


def bundled_repository() -> Path:
    """Return the model repository that is installed with the package."""
    return Path(__file__).parents[1] / "triton_repo"


def pinned_version(config: str, path: Path) -> int:
    """Read the live version from the text of a repository's CONFIG."""
    pins = re.search(r"\bspecific\W+versions\W+(\d+)\s*\]?\s*\}", re.sub(r"#.*", "", config))
    if not pins:
        example = "version_policy: { specific: { versions: [1] } }"
        raise MadstreamError(f"{path} must pin one version, as in {example}")
    return int(pins[1])


def live_is_gone(folder: Path) -> str:
    return (
        f"{folder}, the live version, is gone: put it back, or make another live with "
        "`madstream model promote N --force --offline`, after `madstream model publish bundled` "
        "if there is none"
    )


def _pinned_folder(repository: Path) -> Path:
    config = repository / MODEL_NAME / CONFIG
    live = pinned_version(config.read_text("utf-8-sig"), config)
    if not (folder := config.parent / str(live)).is_dir():
        raise MadstreamError(live_is_gone(folder))
    return folder
