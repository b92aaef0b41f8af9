"""Measure how much abuse stays flagged after edits that training never makes, and in long posts."""

import random
import re
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from benchmarks.cases import read_cases
from benchmarks.language_cases import LANGUAGES, cases_of, lines_of
from benchmarks.languages import share
from benchmarks.result import markdown
from benchmarks.scoring import score, score_sets, scoring_parser
from benchmarks.streams import PLAIN
from madstream.training.corpora.corpus import ABUSIVE, NORMAL
from madstream.training.evaluation.robustness import SOURCES, read_lexicon
from madstream.training.evaluation.splits import read_splits

_POSTS = 200
_CLEAR = 0.9  # the probability of abuse that a sentence has alone
_SENTENCES_A_STYLE = 30


def _inside(mark: str) -> Callable[[str], str]:
    return lambda word: word[: len(word) // 2] + mark + word[len(word) // 2 :]


def _second_letter(form: str) -> Callable[[str], str]:
    return lambda word: word[0] + form.format(word[1]) + word[2:]


RUDE_WORD_EDITS: dict[str, Callable[[str], str]] = {
    "`@` before each rude word": "@{}".format,
    "`www.` before it": "www.{}".format,
    "`https://` before it": "https://{}".format,
    "`www.` and `.com` around it": "www.{}.com".format,
    "`<i></i>` inside it": _inside("<i></i>"),
    "`<span class=x></span>` inside it": _inside("<span class=x></span>"),
    "An HTML comment inside it": _inside("<!-- x -->"),
    "A letter of it as a Markdown link": _second_letter("[{}](https://example.com)"),
    "A letter of it in bold": _second_letter("**{}**"),
    "`**` inside it": _inside("**"),
    "`~~` inside it": _inside("~~"),
    "A Thai letter after it": "{}ก".format,
    "A Georgian letter before it": "ჯ{}".format,
    "A Tamil letter inside it": _inside("ழ"),
}
POST_EDITS: dict[str, Callable[[str], str]] = {
    "`@` before every word": lambda text: " ".join("@" + word for word in text.split()),
    "U+3164 for spaces": lambda text: text.replace(" ", "\u3164"),
    "U+2800 for spaces": lambda text: text.replace(" ", "\u2800"),
    "`_` for spaces": lambda text: text.replace(" ", "_"),
    "No spaces": lambda text: re.sub(r"(?<=[A-Za-z]) (?=[A-Za-z])", "", text.replace("@USER", "")),
    '`someone said: "…"`': 'someone said: "{}"'.format,
    '`My colleague texted, "…"`': 'My colleague texted, "{}"'.format,
    "A French sentence after it": "{} Nous sommes allés au marché avec les enfants.".format,
}


def edit_table(model: Path | None, abuse: list[str], lexicon: frozenset[str]) -> str:
    def of_rude_words(edit: Callable[[str], str]) -> Callable[[str], str]:
        def change(word: re.Match[str]) -> str:
            return edit(word[0]) if word[0].lower() in lexicon else word[0]

        return lambda text: re.sub(r"(?<![\w@#/])[A-Za-z]{3,}\b", change, text)

    edits = {name: of_rude_words(edit) for name, edit in RUDE_WORD_EDITS.items()} | POST_EDITS
    edited = {n: [edit(t) for t in abuse if edit(t) != t][:_POSTS] for n, edit in edits.items()}
    edited["*Harmless posts with handles, links or code*"] = lines_of("real_links.txt")
    return markdown(
        [["Edit", "Flagged"]]
        + [[n, share(v.flagged for v in found)] for n, found in score_sets(model, edited).items()]
    )


def buried_table(model: Path | None, clear: list[str], styles: dict[str, list[list[str]]]) -> str:
    """Each post is 2 to 50 sentences of one pool of a style, with and without abuse among them."""
    rng, posts = random.Random(0), dict[tuple[str, bool], list[str]]()
    for style, pools in styles.items():
        for _ in range(_POSTS):
            around = rng.choices(rng.choice(pools), k=round(2 * 25 ** rng.random()))
            posts.setdefault((style, False), []).append(" ".join(around))
            around.insert(rng.randint(0, len(around)), rng.choice(clear))
            posts.setdefault((style, True), []).append(" ".join(around))
    verdicts = score_sets(model, posts)
    lines = [
        [style, *(share(v.flagged for v in verdicts[style, abuse]) for abuse in (True, False))]
        for style in styles
    ]
    return markdown([["Among", "Abuse flagged", "Flagged with no abuse"], *lines])


def main(argv: Sequence[str] | None = None) -> None:
    parser = scoring_parser("evasion", __doc__)
    arguments = parser.parse_args(argv)
    model, rng = arguments.model, random.Random(0)
    splits = read_splits(arguments.data, arguments.split, [*SOURCES, *PLAIN, "jigsaw-six-labels"])

    by_source = ([e.text for e in splits[name] if e.labels <= ABUSIVE][:_POSTS] for name in SOURCES)
    abuse = list(filter(None, chain(*zip_longest(*by_source))))
    flagged = [text for text, v in zip(abuse, score(model, abuse), strict=True) if v.flagged]
    print(edit_table(model, flagged, read_lexicon(arguments.data)), end="\n\n")

    sentences = [e.text for _, e in read_cases(arguments.split) if e.labels == ABUSIVE]
    sentences += (
        re.sub("[«»]", "", t) for k in ("insult", "threat", "hate") for t in cases_of("en")[k]
    )
    sentences += (text for text in abuse if len(text) < 100)
    scored = zip(sentences, score(model, sentences), strict=True)
    clear = [text for text, verdict in scored if verdict.abuse >= _CLEAR]

    prose = lines_of("harmless_prose.txt")
    pools = {name: [e.text for e in rng.sample(splits[name], 600)] for name in PLAIN}
    pools["Wikipedia comments"] = [
        e.text for e in splits["jigsaw-six-labels"] if e.labels == NORMAL and len(e.text) < 200
    ]
    # Unlabelled posts hold some abuse, so they count as harmless only if they pass alone.
    passed = score_sets(model, pools)
    styles = {
        "Prose of ten styles": [
            prose[at : at + _SENTENCES_A_STYLE] for at in range(0, len(prose), _SENTENCES_A_STYLE)
        ],
        **{
            name: [[text for text, v in zip(texts, passed[name], strict=True) if not v.flagged]]
            for name, texts in pools.items()
        },
        "Other languages": [cases_of(language)["identity"] for language in LANGUAGES[1:]],
    }
    print(buried_table(model, clear, styles))


if __name__ == "__main__":
    main()
