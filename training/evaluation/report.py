"""The full account of an evaluation, as JSON and as one HTML page with the same content."""

import heapq
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any

import jinja2

from madstream.models.version import Version
from madstream.training.corpora.identities import terms_in
from madstream.training.evaluation import metrics
from madstream.training.evaluation.figures import (
    Figures,
    Question,
    Scored,
    abuse_question,
    hate_question,
    measure,
)
from madstream.training.evaluation.metrics import CalibrationBin, Estimate, OperatingPoint
from madstream.training.evaluation.robustness import DISGUISED

_WORST = 15
_QUOTED_CHARACTERS = 500


@dataclass(frozen=True)
class TermFigures:
    term: str
    posts: int
    false_flags: int
    share: Estimate


@dataclass(frozen=True)
class Mistake:
    id: str
    score: float
    label: str | None
    text: str


@dataclass(frozen=True)
class Analysis:
    """A closer look at one question. The curves need posts of both classes."""

    negative: str
    positive: str
    served: OperatingPoint | None
    thresholds: list[OperatingPoint]
    calibration: list[CalibrationBin]
    identity_terms: list[TermFigures]
    false_flags: list[Mistake]
    misses: list[Mistake]


@dataclass(frozen=True)
class Section:
    figures: Figures
    analysis: Analysis | None  # None for unlabelled posts


@dataclass(frozen=True)
class Report:
    version: Version
    sections: Mapping[str, Section]
    refused: int = 0  # rows of the file that are in no figure

    def as_json(self) -> dict[str, Any]:
        """Give each set its flat figures first, and then what lies behind them."""
        model = self.version.id.model_dump() | {
            "folder": str(self.version.folder),
            "thresholds": self.version.manifest.thresholds.model_dump(),
        }
        return {
            name: {
                **section.figures.flat(),
                "refused": self.refused,
                "model": model,
                "intervals": {n: [e.low, e.high] for n, e in section.figures.estimates.items()},
                "classifications": asdict(section.figures)["classifications"],
                "analysis": section.analysis and asdict(section.analysis),
            }
            for name, section in self.sections.items()
        }

    def as_html(self) -> str:
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        template = (files("madstream.training.evaluation") / "report.html.jinja").read_text("utf-8")
        return environment.from_string(template).render(
            report=self, metrics=metrics, disguised=DISGUISED
        )


def section_of(scored: Scored) -> Section:
    """Analyse abuse against the rest; or hate, if that is all that the labels mark."""
    question = abuse_question(scored)
    if not question.places:
        question = hate_question(scored)
    return Section(measure(scored), _analyse(scored, question) if question.places else None)


def _analyse(scored: Scored, question: Question) -> Analysis:
    truth, scores, both = question.truth, question.scores, question.has_both_classes
    return Analysis(
        negative=question.no,
        positive=question.yes,
        served=metrics.operating_point(truth, question.answers) if both else None,
        thresholds=metrics.threshold_curve(truth, scores) if both else [],
        calibration=metrics.calibration(truth, scores) if both else [],
        identity_terms=_identity_terms(scored, question),
        false_flags=_worst(scored, question, truth=False),
        misses=_worst(scored, question, truth=True),
    )


def _identity_terms(scored: Scored, question: Question) -> list[TermFigures]:
    """The terms that negative posts mention, those with the surest high share of flags first."""
    posts, flags = Counter[str](), Counter[str]()
    for at, truth, answer in zip(question.places, question.truth, question.answers, strict=True):
        if not truth:
            for term in terms_in(scored.examples[at].text):
                posts[term] += 1
                flags[term] += answer
    rows = [TermFigures(t, n, flags[t], metrics.share(flags[t], n)) for t, n in posts.items()]
    return sorted(rows, key=lambda row: (-row.share.low, -row.posts, row.term))


def _worst(scored: Scored, question: Question, *, truth: bool) -> list[Mistake]:
    """The wrong answers about posts of one class, the most confident first."""
    rows = zip(question.places, question.truth, question.answers, question.scores, strict=True)
    wrong = ((at, score) for at, actual, answer, score in rows if actual == truth != answer)
    return [
        Mistake(
            scored.ids[at] if scored.ids else str(at + 1),
            score,
            scored.predictions[at].label,
            _quoted(scored.examples[at].text),
        )
        for at, score in heapq.nlargest(_WORST, wrong, key=lambda row: abs(row[1] - truth))
    ]


def _quoted(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"
