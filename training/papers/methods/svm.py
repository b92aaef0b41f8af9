"""A linear SVM over TF-IDF, with balanced classes: Swamy et al. 2019, 4.1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import softmax

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import Example
from madstream.training.evaluation.metrics import macro_f1
from madstream.training.papers.methods.guesses import Guess
from madstream.training.papers.task import Task

_NGRAMS = [("word", (1, 1)), ("word", (1, 2)), ("char_wb", (1, 4))]
_STRENGTHS = [0.1, 1.0]


class Svm:
    """The n-grams and the penalty are those that do best on the dev split."""

    def __init__(self, task: Task) -> None:
        if not task.dev:
            raise MadstreamError("the SVM is tuned on a dev split: add one, or set `resplit: true`")
        held_out = set(task.dev)  # `join_dev` puts them among the training posts too
        rest = [example for example in task.train if example not in held_out]
        truth, tried = [example.kind for example in task.dev], {}
        for ngrams in _NGRAMS:
            vectorizer, vectors = _vectorised(rest, *ngrams)
            dev = vectorizer.transform(example.text for example in task.dev)
            for strength in _STRENGTHS:
                tried[ngrams, strength] = macro_f1(
                    truth, _fit(vectors, rest, strength).predict(dev)
                )
        ngrams, strength = max(tried, key=tried.__getitem__)
        self._vectorizer, vectors = _vectorised(task.train, *ngrams)
        self._svm = _fit(vectors, task.train, strength)

    def __call__(self, texts: Sequence[str]) -> list[Guess]:
        """The scores order the classes by margin, and are not calibrated."""
        margins = self._svm.decision_function(self._vectorizer.transform(texts))
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        classes = self._svm.classes_.tolist()
        return [Guess(dict(zip(classes, row, strict=True))) for row in softmax(margins).tolist()]


def _vectorised(examples: list[Example], unit: str, sizes: tuple[int, int]) -> tuple[Any, Any]:
    vectorizer = TfidfVectorizer(analyzer=unit, ngram_range=sizes, sublinear_tf=True)
    return vectorizer, vectorizer.fit_transform(example.text for example in examples)


def _fit(vectors: Any, examples: list[Example], strength: float) -> Any:
    kinds = [example.kind for example in examples]
    if len(set(kinds)) < 2:
        raise MadstreamError("the sample of training posts has one class: raise `posts`")
    return LinearSVC(C=strength, class_weight="balanced", random_state=0).fit(vectors, kinds)
