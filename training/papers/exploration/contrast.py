"""Tell groups of posts apart by their words (3.4)."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from madstream.training.evaluation.metrics import macro_f1
from madstream.training.papers import plots
from madstream.training.papers.exploration.cleaning import Documents

FEWEST_POSTS = 20  # of a group, so that every fold holds one

_FEATURES, _TOP_FEATURES, _FOLDS, _TEST_SHARE = 200, 10, 10, 0.2
_STRENGTHS = [0.1, 1, 10]


class Contrast(NamedTuple):
    f1: dict[str, float]  # of each classifier
    features: dict[str, dict[str, float]]  # each group's heaviest words in the SVM

    def plot(self, path: Path) -> None:
        plots.bars(path, self.features, "weight in the SVM")


def contrast(groups: Mapping[str, Documents], seed: int) -> Contrast:
    """Choose each classifier's strength by cross-validation, and test it on a held-out fifth."""
    documents = [document for group in groups.values() for document in group]
    numbers = [at for at, group in enumerate(groups.values()) for _ in group]
    train, test, taught, truth = train_test_split(
        documents, numbers, test_size=_TEST_SHARE, stratify=numbers, random_state=seed
    )
    vectorizer = TfidfVectorizer(analyzer=list, max_features=_FEATURES)
    vectors = vectorizer.fit_transform(train)
    scorer = make_scorer(macro_f1)
    searches = {
        name: GridSearchCV(model, {key: _STRENGTHS}, scoring=scorer, cv=_FOLDS).fit(vectors, taught)
        for name, model, key in [
            ("SVM", LinearSVC(random_state=seed), "C"),
            ("logistic regression", LogisticRegression(max_iter=1000), "C"),
            ("naive Bayes", MultinomialNB(), "alpha"),
        ]
    }
    weights, words = searches["SVM"].best_estimator_.coef_, vectorizer.get_feature_names_out()
    if len(groups) == 2:  # one row then serves both
        weights = np.vstack([-weights, weights])
    return Contrast(
        {
            name: round(macro_f1(truth, search.predict(vectorizer.transform(test))), 4)
            for name, search in searches.items()
        },
        {
            name: {words[at]: round(float(row[at]), 3) for at in np.argsort(-row)[:_TOP_FEATURES]}
            for name, row in zip(groups, weights, strict=True)
        },
    )
