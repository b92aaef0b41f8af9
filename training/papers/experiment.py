"""The keys of one cell of a table: what is trained, and how it is measured."""

from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

from madstream.training.corpora.corpus import Classes
from madstream.training.recipe import Schedule, Stopping

Method = Literal["transformer", "bilstm", "lstm", "contextual-lstm", "svm", "lexicon", "corpus"]
LabelMetric = Literal["macro_f1", "weighted_f1", "accuracy", "auc"]
CountMetric = Literal["percent", "posts"]
SpanMetric = Literal["character_f1", "token_f1", "toxic_f1", "marked_words", "unmarked_words"]
FolderMetric = Literal["folder", "tuned_folder"]
CostMetric = Literal["ram_gb", "gpu_gb", "epoch_seconds", "gpu_seconds", "cpu_seconds"]

LABEL_METRICS, COUNT_METRICS = get_args(LabelMetric), get_args(CountMetric)
SPAN_METRICS, COST_METRICS = get_args(SpanMetric), get_args(CostMetric)
NEURAL = ("transformer", "bilstm", "lstm", "contextual-lstm")
WITH_ENCODER = ("transformer", "contextual-lstm")

# The methods that read each key. The others drop it, so that it costs them no second run.
_READ_BY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys([*Schedule.model_fields, "tokens", "dropout", "early_stopping"], NEURAL),
    **dict.fromkeys(["encoder", "retraining"], WITH_ENCODER),
    **dict.fromkeys(["lexicons", "whole_words"], ("lexicon",)),
    "transfer": ("transformer",),
    "vectors": ("lstm",),
    "units": NEURAL[1:],
}


class Retraining(Schedule):
    """Masked-language retraining. The defaults are fBERT's (Sarkar 2021, 5.3.2)."""

    corpora: tuple[str, ...] = ()  # with none, the experiment's own
    dev: bool = False
    epochs: int = Field(default=25, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0)


class Experiment(Schedule):
    """Everything that decides one trained model; docs/research/experiments.md explains each key."""

    method: Method = "transformer"
    corpus: str
    task: Literal["label", "spans", "both"] = "label"
    classes: Classes = "own"
    resplit: bool = False
    join_dev: bool = False
    posts: PositiveInt | None = None
    positive_share: float | None = Field(default=None, gt=0, lt=1)
    preprocess: bool = False

    encoder: str | None = None
    retraining: Retraining | None = None
    transfer: str | None = None
    vectors: Path | None = None
    units: PositiveInt = 200
    lexicons: tuple[Path, ...] = ()
    whole_words: bool = True

    tokens: int = Field(default=126, ge=8)
    crf: bool = False
    alpha: PositiveFloat = 1
    beta: PositiveFloat = 1
    balanced: bool = False
    dropout: float = Field(default=0.1, ge=0, lt=1)
    early_stopping: Stopping | None = None

    @model_validator(mode="before")
    @classmethod
    def _keep_what_the_method_reads(cls, keys: dict[str, Any]) -> dict[str, Any]:
        method = keys.get("method", "transformer")
        return {key: v for key, v in keys.items() if method in _READ_BY.get(key, [method])}

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        only_task = {"svm": "label", "lexicon": "spans"}.get(self.method, self.task)
        for wrong, cure in [
            (self.method in WITH_ENCODER and not self.encoder, "name an `encoder`"),
            (self.task != only_task, f"{self.method} needs `task: {only_task}`"),
            (self.preprocess and self.task != "label", "`preprocess` would move spans: drop it"),
            (self.crf and self.task == "label", "`crf` tags words: set `task: spans`"),
            (self.join_dev and self.early_stopping, "`early_stopping` needs `join_dev: false`"),
            (self.positive_share and not self.posts, "`positive_share` needs `posts`"),
        ]:
            if wrong:
                raise ValueError(cure)
        return self


class Measure(BaseModel, frozen=True, extra="forbid"):
    """How a cell's models give its figure."""

    metric: Literal[LabelMetric, CountMetric, SpanMetric, CostMetric, FolderMetric] = "macro_f1"
    test: str | None = None
    split: Literal["train", "dev", "test", "whole"] = "test"
    only: str | None = None
    tag: str | None = None
    binary: bool = False
    thresholds: dict[str, float] = {}
    span_threshold: float = Field(default=0.5, gt=0, lt=1)
    span_gate: float = Field(default=0, ge=0, lt=1)
    seeds: list[int] = Field(min_length=1)
    variants: list[dict[str, Any]] = Field(default=[{}], min_length=1)
    vote: bool | Literal["soft"] = False


class Cell(BaseModel):
    """A model for each seed and variant, and their measure."""

    members: list[Experiment]
    measure: Measure

    @model_validator(mode="after")
    def _measure_what_is_learnt(self) -> Self:
        metric = self.measure.metric
        for each in self.members:
            lacking = "label" if metric in SPAN_METRICS else "spans"
            judged = metric in (*LABEL_METRICS, *COUNT_METRICS, *SPAN_METRICS)
            learnt = each.method == "corpus" or not judged or each.task != lacking
            for wrong, cure in [
                (not learnt, f"`task: {each.task}` gives no {metric}: change one of them"),
                (metric in COST_METRICS and each.method not in NEURAL, f"{metric} needs a network"),
                (metric == "folder" and not each.retraining, "`folder` needs `retraining`"),
                (
                    metric == "tuned_folder" and each.method != "transformer",
                    "`tuned_folder` needs `method: transformer`",
                ),
                (self.measure.span_gate and each.task != "both", "`span_gate` needs `task: both`"),
                (metric == "percent" and not self.measure.tag, "`percent` needs a `tag`"),
                (each.join_dev and self.measure.split == "dev", "`join_dev` leaves no dev split"),
            ]:
                if wrong:
                    raise ValueError(cure)
        return self
