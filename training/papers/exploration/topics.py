"""Topics by LDA or doc2topic, with their c_v coherence (3.3)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel, LdaModel

from madstream.messages.errors import MadstreamError
from madstream.training.papers import plots
from madstream.training.papers.exploration.cleaning import Documents
from madstream.training.papers.exploration.doc2topic import word_weights
from madstream.training.papers.result_cache import digest, remembered

TopicModel = Literal["lda", "doc2topic"]
MODELS: tuple[TopicModel, ...] = get_args(TopicModel)
TOP_WORDS = 10

_FEWEST_POSTS_A_WORD = 3
_LDA_PASSES, _LDA_UPDATES_A_PASS = 4, 4


class Topics(NamedTuple):
    words: list[list[str]]  # the top words of each topic
    coherence: float


def topics_of(
    documents: Documents,
    model: TopicModel,
    count: int,
    seed: int,
    out: Path,
    may_run: bool = True,
) -> Topics:
    """Find `count` topics, or read them from `out` if they were found before."""
    path = out / "topics" / f"{model}-{count}-{digest(documents, seed)}.json"
    return Topics(*remembered(path, lambda: _find(documents, model, count, seed), may_run))


def best(found: Mapping[int, Topics]) -> int:
    """Return the number of topics that is most coherent; of equals, the lowest."""
    return max(found, key=lambda count: found[count].coherence)


def plot_coherence(path: Path, curves: Mapping[str, Mapping[int, Topics]]) -> None:
    series = {
        name: {str(count): topics.coherence for count, topics in found.items()}
        for name, found in curves.items()
    }
    plots.lines(path, series, "topics", "c_v coherence")


def _find(documents: Documents, model: TopicModel, count: int, seed: int) -> Topics:
    vocabulary = Dictionary(documents)
    vocabulary.filter_extremes(no_below=_FEWEST_POSTS_A_WORD, no_above=1)
    if len(vocabulary) < TOP_WORDS:
        raise MadstreamError(
            f"only {len(vocabulary)} words occur in {_FEWEST_POSTS_A_WORD} posts or more, "
            "which is too few for topics: give more posts"
        )
    if model == "lda":
        weights = _lda([*map(vocabulary.doc2bow, documents)], vocabulary, count, seed)
    else:
        posts = [[at for at in vocabulary.doc2idx(each) if at >= 0] for each in documents]
        weights = word_weights(posts, len(vocabulary), count, seed)
    top = np.argsort(-weights, kind="stable")[:, :TOP_WORDS]
    words = [[vocabulary[at] for at in topic] for topic in top.tolist()]
    measure = CoherenceModel(
        topics=words, texts=documents, dictionary=vocabulary, coherence="c_v", processes=1
    )
    return Topics(words, round(float(measure.get_coherence()), 4))


def _lda(bags: list[Any], vocabulary: Any, count: int, seed: int) -> Any:
    """Both priors are learnt, where the thesis tuned them."""
    return LdaModel(
        bags,
        count,
        vocabulary,
        chunksize=-(-len(bags) // _LDA_UPDATES_A_PASS),
        passes=_LDA_PASSES,
        alpha="auto" if count > 1 else "symmetric",
        eta="auto",
        eval_every=None,
        random_state=seed,
    ).get_topics()
