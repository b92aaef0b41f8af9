"""The folder that Triton polls, made from a repository's roles.

Each loaded version is a model of its own, `mad-N`, so that none can fail another's load, and again
`mad-N-long`, so that no short text waits behind a long one. `mad` is an ensemble whose one step is
the live version. It has no process to start, so it changes over at once, and its parameters tell
clients of the candidate and of failed loads. Triton's own API for models can therefore stay closed.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from madstream.messages.errors import MadstreamError
from madstream.messages.verdict import MODEL_NAME
from madstream.models import wire
from madstream.models.roles import (
    LOADS_PARAMETER,
    ROLES_PARAMETER,
    Load,
    Loads,
    Roles,
    model_of,
    models_of,
)
from madstream.models.version import CONFIG, SECOND, live_is_gone
from madstream.ops.rollouts.repository import Repository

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
        self._loads: dict[str, Load] = {}
        folder.mkdir()
        self.follow()

    @property
    def versions(self) -> set[int]:
        return set(self._last_wanted)

    def rest(self, version: int, seconds: float) -> None:
        """Unload a version, and load it again later if it still has a role."""
        self._resting_until[version] = time.monotonic() + seconds

    def note_failed_load(self, model: str, cause: str) -> None:
        """Any thread may call this."""
        if load := self._loads.get(model):
            load.failures, load.cause = load.failures + 1, cause

    def follow(self) -> None:
        """Bring the folder up to date. A repository that cannot be read leaves it as it is."""
        if (source := self._repository.config.read_bytes()) != self._source:
            config, rollout, _ = self._repository.read()
            self._template = read_config(config, self._repository.config)
            self._source, self.rollout = source, rollout
        now, live = time.monotonic(), self.rollout.live
        if not (folder := self._repository.config.with_name(str(live))).is_dir():
            raise MadstreamError(live_is_gone(folder))
        self._serve(live)
        resting = {n for n in self.rollout.loaded - {live} if self._resting_until.get(n, 0) > now}
        for version in self.rollout.loaded - {live}:
            if version not in resting:
                with suppress(MadstreamError):  # its folder is gone, and the live one is not
                    self._serve(version)
        (self._folder / MODEL_NAME / str(live)).mkdir(parents=True, exist_ok=True)
        self._write(self._ensemble(self.rollout.roles, resting), self._folder / MODEL_NAME)
        for version, wanted in list(self._last_wanted.items()):
            if now - wanted > _LINGER_SECONDS:
                del self._last_wanted[version]
                for model in models_of(version):
                    shutil.rmtree((self._folder / model).rename(self._draft))
                    del self._configs[model], self._loads[model]

    def _serve(self, version: int) -> None:
        for config in (self._config(version, False), self._config(version, True)):
            if config.name in self._loads:
                self._write(config, self._folder / config.name)
            else:
                self._add(version, config)
        self._last_wanted[version] = time.monotonic()

    def _config(self, version: int, for_long_texts: bool) -> ModelConfig:
        config = ModelConfig()
        config.CopyFrom(self._template)
        config.name = model_of(version, for_long_texts)
        config.version_policy.specific.versions[:] = [version]
        if instances := wire.LONG_PROCESSES if for_long_texts else self._instances:
            del config.instance_group[:]
            config.instance_group.add(count=instances, kind="KIND_CPU")
        if for_long_texts:
            config.ClearField("dynamic_batching")  # or one request would wait for another's texts
        return config

    def _add(self, version: int, config: ModelConfig) -> None:
        folder = self._repository.folder(version)
        files = [path for path in folder.iterdir() if path.is_file() or path.name == SECOND]
        (links := self._draft / str(version)).mkdir(parents=True)
        for path in files:
            (links / path.name).symlink_to(path)
        # Python would make this folder, and Triton would take that for a change to reload.
        (links / "__pycache__").touch()
        self._write(config, self._draft)
        self._loads[config.name] = Load()
        self._draft.rename(self._folder / config.name)

    def _ensemble(self, roles: Roles, resting: set[int]) -> ModelConfig:
        loads = self._loads | {
            model: Load(is_resting=True) for version in resting for model in models_of(version)
        }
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
            parameters={
                ROLES_PARAMETER: {"string_value": roles.model_dump_json()},
                LOADS_PARAMETER: {"string_value": Loads(loads).model_dump_json()},
            },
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
