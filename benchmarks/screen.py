"""Count the whole model's flags that the screen loses, on test splits."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks import streams
from benchmarks.cases import read_cases
from benchmarks.language_cases import LANGUAGES
from benchmarks.result import markdown
from madstream.models import Moderator
from madstream.training.corpora.collected import FOLDERS, language_of_corpus
from madstream.training.corpora.corpus import ABUSIVE, UNKNOWN, Example
from madstream.training.corpora.data_folder import corpora_in
from madstream.training.corpora.splitting import WORD
from madstream.training.evaluation.figures import Scored
from madstream.training.evaluation.predictions import predict
from madstream.training.evaluation.robustness import read_lexicon, score_disguised
from madstream.training.evaluation.splits import read_splits

_LABELLED = ["olid", "davidson", "hatexplain", "toxic-spans", "dynahate", "hatemoji", "cad"]
_UNSEEN = ["hateval", "waseem", "founta"]
_MOST_POSTS, _MOST_COLLECTED = 4000, 500


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.screen", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the corpora")
    parser.add_argument("--model", type=Path, metavar="DIR", help="(default: the bundled model)")
    arguments = parser.parse_args()
    whole = partial(predict, Moderator.load(arguments.model, no_screen=True))
    screened = partial(predict, Moderator.load(arguments.model))
    lexicon = read_lexicon(arguments.data)

    splits = read_splits(arguments.data, "test", [*streams.PLAIN, *_LABELLED, *_UNSEEN])
    splits = {name: posts[:: -(-len(posts) // _MOST_POSTS)] for name, posts in splits.items()}
    splits["mixed"] = [Example(text, UNKNOWN) for text in streams.mixed(arguments.data)]
    names = [n for n in corpora_in(arguments.data) if n.startswith(FOLDERS)]
    collected = read_splits(arguments.data, "test", names)
    splits |= {
        name: posts[:: -(-len(posts) // _MOST_COLLECTED)] for name, posts in collected.items()
    }
    splits["cases"] = [case for _, case in read_cases("test")]
    sets = {name: Scored(posts, whole(posts)) for name, posts in splits.items()}

    def flagged(*scored: Scored) -> list[Example]:
        return [example for one in scored for example, said in one.pairs() if said.flagged]

    abuse = [e for e in flagged(*map(sets.__getitem__, _LABELLED + _UNSEEN)) if e.labels <= ABUSIVE]
    groups = {
        "The mixed stream": flagged(sets["mixed"]),
        "Its plain posts alone": flagged(*map(sets.__getitem__, streams.PLAIN)),
        "Abuse with no word of the lexicons": [
            e for e in abuse if lexicon.isdisjoint(WORD.findall(e.text.lower()))
        ],
        **{
            f"`{name}`": flagged(one) for name, one in score_disguised(whole, sets, lexicon).items()
        },
        **{
            f"The corpora of `{language}`": flagged(
                *(sets[name] for name in collected if language_of_corpus(name) == language)
            )
            for language in LANGUAGES[1:]
        },
        "The corpora of the four harms": flagged(
            *(sets[name] for name in collected if language_of_corpus(name) == "en")
        ),
        "The model-written cases": flagged(sets["cases"]),
        **{f"`{name}`": flagged(sets[name]) for name in _LABELLED + _UNSEEN},
    }
    rows = [["Posts", "Flagged by the whole model", "Lost"]]
    for name, posts in groups.items():
        lost = sum(not said.flagged for said in screened(posts))
        rows.append([name, f"{len(posts):,}", f"{lost} ({lost / len(posts):.2%})"])
    print(markdown(rows))


if __name__ == "__main__":
    main()
