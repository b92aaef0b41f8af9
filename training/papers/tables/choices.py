"""What the command line changes in a recipe: its size, encoders, seeds, corpora and keys."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import yaml
from pydantic import BaseModel, ValidationError

from madstream.messages.errors import MadstreamError, describe
from madstream.training.papers.experiment import WITH_ENCODER, Cell, Experiment, Measure
from madstream.training.papers.result_cache import Skipped
from madstream.training.papers.tables.recipe import Keys


class Size(BaseModel):
    encoders: dict[str, str]
    seeds: list[int]
    retraining_epochs: int | None = None
    topic_posts: int | None = None


class _Sizes(BaseModel):
    sizes: dict[str, Size]
    schedules: dict[str, Keys]


_KNOWN = _Sizes.model_validate(yaml.safe_load(Path(__file__).with_name("sizes.yaml").read_bytes()))
_ROLES = _KNOWN.sizes["paper"].encoders.keys()
_MEASURED = Measure.model_fields.keys()


@dataclass(frozen=True)
class Choices:
    size_name: str = "tiny"
    encoders: Sequence[str] = ()  # each [ROLE=]NAME
    seeds: int | None = None
    corpora: Sequence[str] = ()
    changes: Sequence[str] = ()  # each KEY=VALUE
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()

    @property
    def size(self) -> Size:
        return _KNOWN.sizes[self.size_name]

    def cell(self, recipe_keys: Keys) -> Cell:
        """Raises Skipped if the cell's encoder has a role that nothing fills."""
        try:
            keys = self._chosen(recipe_keys)
            measure = Measure.model_validate({key: keys[key] for key in keys.keys() & _MEASURED})
            members = [
                Experiment.model_validate({"seed": seed} | self._varied(recipe_keys, variant))
                for variant in measure.variants
                for seed in measure.seeds
            ]
            # A method that draws nothing at random is the same for every seed.
            return Cell(members=list(dict.fromkeys(members)), measure=measure)
        except ValidationError as error:
            raise MadstreamError(describe(error).replace("Value error, ", "")) from None

    def _chosen(self, recipe_keys: Keys) -> Keys:
        keys = {"seeds": self.size.seeds} | self._sized(recipe_keys)
        if self.seeds:
            keys["seeds"] = list(range(self.seeds))
        return reduce(_changed, self.changes, keys)

    def _varied(self, recipe_keys: Keys, variant: Keys) -> Keys:
        """A variant's keys have the last word, but its encoder may be a role."""
        own = dict(variant)
        encoder = {"encoder": own.pop("encoder")} if "encoder" in own else {}
        keys = self._chosen(recipe_keys | encoder)
        return {key: value for key, value in keys.items() if key not in _MEASURED} | own

    def _sized(self, keys: Keys) -> Keys:
        role, method = keys.get("encoder"), keys.get("method", "transformer")
        if not isinstance(role, str) or role not in _ROLES or method not in WITH_ENCODER:
            return keys
        encoder = (self.size.encoders | dict(map(_role_and_name, self.encoders))).get(role)
        if encoder is None:
            raise Skipped(f"--size {self.size_name} has no {role}: add --encoder {role}=NAME")
        schedule = _KNOWN.schedules.get(encoder, {})
        sized = keys | {"encoder": encoder} | (schedule if method == "transformer" else {})
        if isinstance(stage := keys.get("retraining"), dict):
            epochs = self.size.retraining_epochs
            sized["retraining"] = stage | schedule | ({"epochs": epochs} if epochs else {})
        return sized


def chosen(names: Iterable[str], wanted: Sequence[str], flag: str) -> list[str]:
    """Return those of `names` that the flag asks for, in any letter case, or else all."""
    known = {name.casefold(): name for name in names}
    if unknown := [name for name in wanted if name.casefold() not in known]:
        raise MadstreamError(f"{flag} {unknown[0]!r}: choose from {[*known.values()]}")
    return [known[name.casefold()] for name in wanted] or [*known.values()]


def _role_and_name(text: str) -> tuple[str, str]:
    role, is_named, name = text.partition("=")
    if is_named and role not in _ROLES:
        raise MadstreamError(f"--encoder {text}: the roles are {', '.join(_ROLES)}")
    return (role, name) if is_named else ("bert", text)


def _changed(keys: Keys, change: str) -> Keys:
    """A dotted key changes only the cells that have its first part."""
    path, has_value, text = change.partition("=")
    key, _, inner = path.partition(".")
    if not has_value or key not in Experiment.model_fields | Measure.model_fields:
        raise MadstreamError(
            f"--set {change}: write KEY=VALUE, with a key of docs/research/experiments.md"
        )
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        raise MadstreamError(f"--set {change}: write the value as YAML") from None
    if not inner:
        return keys | {key: value}
    return keys | {key: keys[key] | {inner: value}} if isinstance(keys.get(key), dict) else keys
