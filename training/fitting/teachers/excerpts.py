"""Lessons on a few words of a post, judged by a linear model of character n-grams.

A small encoder learns a corpus's posts by heart before it learns their rare words, and such a model
knows those well. An excerpt also says which part of a long post is the abuse.
"""

import random
from collections.abc import Iterator, Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from madstream.training.corpora.corpus import ABUSIVE, HATE, OFFENSIVE
from madstream.training.synthesis.lessons import DOUBTFUL, Lesson

_WORDS, _CHARACTERS = (3, 9), (6, 20)  # in an excerpt; the second where a script has no spaces
_SYLLABIC = {"zh", "ko"}  # one character says as much as several letters


def excerpt_lessons(
    lessons: Sequence[Lesson], made_up: Sequence[Lesson], language: str, count: int, seed: int
) -> Iterator[Lesson]:
    """Yield up to `count` excerpts of one language's lessons.

    The model learns from `made_up` too, or it would take the name of a group for abuse.
    """
    judged = [(one, chance) for one in lessons if (chance := one.abusiveness) is not None]
    taught = [*judged, *((one, one.abusiveness or 0) for one in made_up)]
    if len({chance >= 0.5 for _, chance in judged}) < 2:
        return
    lengths = (1, 3) if language in _SYLLABIC else (2, 5)
    features = TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, min_df=2, sublinear_tf=True)
    model = LogisticRegression(C=8, solver="liblinear", random_state=seed).fit(
        features.fit_transform([one.text for one, _ in taught]), [p >= 0.5 for _, p in taught]
    )
    rng = random.Random(f"{seed} {language}")
    drawn = rng.choices(judged, k=count)
    texts = [_excerpt(one.text, language, rng) for one, _ in drawn]
    found = model.predict_proba(features.transform(texts))[:, 1].tolist()
    for (whole, chance), text, guess in zip(drawn, texts, found, strict=True):
        labels = ABUSIVE if whole.labels & HATE else OFFENSIVE
        yield Lesson(text, labels, chance=guess * max(chance, DOUBTFUL))


def _excerpt(text: str, language: str, rng: random.Random) -> str:
    gap, sizes = ("", _CHARACTERS) if language == "zh" else (" ", _WORDS)
    pieces, size = text.split() if gap else list(text), rng.randint(*sizes)
    start = rng.randint(0, max(0, len(pieces) - size))
    return gap.join(pieces[start : start + size])
