"""The folder that Triton polls, made from a repository's roles.

Each loaded version is a model of its own, `mad-N`, so that none can fail another's load. `mad` is
an ensemble whose one step is the live version. It has no process to start, so it changes over at
once, and its parameters tell the agents of the candidate. Triton needs no API that loads models,
which would let any client run code on it.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from madstream.models import wire
from madstream.models.errors import MadstreamError
from madstream.models.roles import ROLES_PARAMETER, Roles, model_of
from madstream.models.verdict import MODEL_NAME
from madstream.models.version import CONFIG
from madstream.ops.repository import Repository

# Triton unloads before it loads, so it must see `mad` move on a poll before the old model goes.
_LINGER_SECONDS = 3


class ServedModels:
    def __init__(self, repository: Repository, folder: Path, instances: int | None) -> None:
        self._repository = repository
        self._instances = instances
        self._folder = folder
        self._draft = folder.with_name("draft")  # out of Triton's sight
        self._source = b""
        self._last_wanted: dict[int, float] = {}
        self._resting_until: dict[int, float] = {}
        self._configs: dict[str, str] = {}
        folder.mkdir()
        self.follow()

    @property
    def versions(self) -> set[int]:
        return set(self._last_wanted)

    def rest(self, version: int, seconds: float) -> None:
        """Unload a version, and load it again later if it still has a role."""
        self._resting_until[version] = time.monotonic() + seconds

    def follow(self) -> None:
        """Bring the folder up to date. A repository that cannot be read leaves it as it is."""
        if (source := self._repository.config.read_bytes()) != self._source:
            config, rollout, _ = self._repository.read()
            self._template = read_config(config, self._repository.config)
            self._source, self.rollout = source, rollout
        now, live = time.monotonic(), self.rollout.live
        self._serve(live)
        (self._folder / MODEL_NAME / str(live)).mkdir(parents=True, exist_ok=True)
        self._write(self._ensemble(self.rollout.roles), self._folder / MODEL_NAME)
        for version in self.rollout.loaded - {live}:
            if self._resting_until.get(version, 0) < now:
                with suppress(MadstreamError):  # its folder is gone, and the live one is not
                    self._serve(version)
        for version, wanted in list(self._last_wanted.items()):
            if now - wanted > _LINGER_SECONDS:
                shutil.rmtree((self._folder / model_of(version)).rename(self._draft))
                del self._last_wanted[version], self._configs[model_of(version)]

    def _serve(self, version: int) -> None:
        config = ModelConfig()
        config.CopyFrom(self._template)
        config.name = model_of(version)
        config.version_policy.specific.versions[:] = [version]
        if self._instances:
            del config.instance_group[:]
            config.instance_group.add(count=self._instances, kind="KIND_CPU")
        if version in self._last_wanted:
            self._write(config, self._folder / config.name)
        else:
            self._add(version, config)
        self._last_wanted[version] = time.monotonic()

    def _add(self, version: int, config: ModelConfig) -> None:
        files = [path for path in self._repository.folder(version).iterdir() if path.is_file()]
        (links := self._draft / str(version)).mkdir(parents=True)
        for path in files:
            (links / path.name).symlink_to(path)
        # Python would make this folder, and Triton would take that for a change to reload.
        (links / "__pycache__").touch()
        self._write(config, self._draft)
        self._draft.rename(self._folder / config.name)

    def _ensemble(self, roles: Roles) -> ModelConfig:
        step = {
            "model_name": model_of(roles.live),
            "model_version": roles.live,
            "input_map": {wire.INPUT: wire.INPUT},
            "output_map": {wire.OUTPUT: wire.OUTPUT},
        }
        return ModelConfig(
            name=MODEL_NAME,
            platform="ensemble",
            max_batch_size=self._template.max_batch_size,
            input=self._template.input,
            output=self._template.output,
            version_policy={"specific": {"versions": [roles.live]}},
            ensemble_scheduling={"step": [step]},
            parameters={ROLES_PARAMETER: {"string_value": roles.model_dump_json()}},
        )

    def _write(self, config: ModelConfig, model: Path) -> None:
        text = text_format.MessageToString(config)
        if self._configs.get(config.name) != text:
            (draft := self._draft.with_suffix(".pbtxt")).write_text(text, "utf-8")
            draft.replace(model / CONFIG)
            self._configs[config.name] = text


def read_config(text: str, path: Path) -> ModelConfig:
    try:
        return text_format.Parse(text, ModelConfig())
    except text_format.ParseError as error:
        raise MadstreamError(f"{path} is not a Triton configuration ({error}): mend it") from None
