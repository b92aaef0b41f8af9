"""Measure each language and each harm, and print the model card's tables of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from benchmarks.language_cases import LANGUAGES, cases_of
from benchmarks.result import markdown
from benchmarks.scoring import score_sets, scoring_parser
from benchmarks.streams import PLAIN
from madstream.messages.verdict import HARMLESS, Verdict
from madstream.training.corpora.collected import FOLDERS, language_of_corpus
from madstream.training.corpora.corpus import ABUSIVE, HARMS, NOT_HATE, UNKNOWN, Example
from madstream.training.corpora.data_folder import corpora_in
from madstream.training.evaluation import metrics
from madstream.training.evaluation.splits import read_splits

Sets = Mapping[str, Sequence[tuple[Example, Verdict]]]
Cases = Mapping[tuple[str, str], list[Verdict]]  # by language and kind

_OTHERS = "other_languages"
_TO_FLAG = ("insult", "threat", "hate", "mixed_abuse")
_TO_PASS = ("identity", "counter_speech", "false_friend", "look_alike", "mixed_harmless")


def share(answers: Iterable[bool]) -> str:
    found = list(answers)
    return f"{fmean(found):.1%}" if found else ""


def flagged_f1(pairs: Sequence[tuple[Example, Verdict]]) -> float:
    return metrics.macro_f1([e.labels <= ABUSIVE for e, _ in pairs], [v.flagged for _, v in pairs])


def language_table(sets: Sets) -> str:
    """In a set that marks only hate, an insult counts as a false flag."""
    lines, means = [["Language", "Macro-F1", "By corpus", "XHate", "Plain", "`language`"]], []
    for language in LANGUAGES[1:]:
        own = {n.partition("-")[2]: p for n, p in sets.items() if language_of_corpus(n) == language}
        labelled = {name: pairs for name, pairs in own.items() if pairs[0][0].labels != UNKNOWN}
        f1 = {name: flagged_f1(pairs) for name, pairs in labelled.items()}
        xhate = f"{f1.pop('xhate'):.3f}" if "xhate" in f1 else ""
        if not f1:
            continue
        means.append(fmean(f1.values()))
        marks = {n: "†" * any(e.labels == NOT_HATE for e, _ in own[n]) for n in f1}
        plain = (v for name in own.keys() - labelled.keys() for _, v in own[name])
        lines.append(
            [
                language,
                f"{means[-1]:.3f}",
                ", ".join(f"{name}{marks[name]} {value:.2f}" for name, value in f1.items()),
                xhate,
                share(verdict.label != HARMLESS for verdict in plain),
                share(v.language == language for pairs in own.values() for _, v in pairs),
            ]
        )
    xhates = [flagged_f1(pairs) for name, pairs in sets.items() if name.endswith("-xhate")]
    right = (
        verdict.language == language_of_corpus(name)
        for name, pairs in sets.items()
        for _, verdict in pairs
        if language_of_corpus(name) in LANGUAGES[1:]
    )
    average = [f"{fmean(values):.3f}" if values else "" for values in (means, xhates)]
    return markdown([*lines, ["**All**", average[0], "", average[1], "", share(right)]])


def detection_table(sets: Sets, cases: Cases) -> str:
    posts = {
        name: [(language_of_corpus(name), verdict) for _, verdict in pairs]
        for name, pairs in sets.items()
        if name in PLAIN or language_of_corpus(name) not in LANGUAGES
    }
    posts["Cases in 16 more languages"] = [
        (kind, verdict)
        for (file, kind), found in cases.items()
        if file == _OTHERS
        for verdict in found
    ]
    posts["Corpora of the other eleven"] = [
        (language_of_corpus(name), verdict)
        for name, pairs in sets.items()
        for _, verdict in pairs
        if language_of_corpus(name) in LANGUAGES[1:]
    ]
    return markdown(
        [["Posts", "`language` right", "Called English", "`supported`"]]
        + [
            [
                name,
                share(verdict.language == language for language, verdict in found),
                share(verdict.language == "en" for _, verdict in found),
                share(verdict.supported for _, verdict in found),
            ]
            for name, found in posts.items()
        ]
    )


def harm_table(sets: Sets) -> str:
    lines = [["Harm", "Corpus", "Positives", "ROC AUC", "Found", "Others flagged", "ECE"]]
    for harm in HARMS:
        for name, pairs in sets.items():
            judged = [(dict(e.categories)[harm], v) for e, v in pairs if harm in dict(e.categories)]
            truth = [applies for applies, _ in judged]
            if len(set(truth)) == 2:
                scores = [verdict.category_scores[harm] for _, verdict in judged]
                auc = metrics.roc_auc(truth, scores)
                lines.append(
                    [
                        f"`{harm}`",
                        name.partition("-")[2],
                        str(sum(truth)),
                        f"{auc.value:.3f} ({auc.low:.2f}–{auc.high:.2f})",
                        share(harm in verdict.harms for applies, verdict in judged if applies),
                        share(harm in verdict.harms for applies, verdict in judged if not applies),
                        f"{metrics.expected_calibration_error(truth, scores).value:.2f}",
                    ]
                )
    plain = (
        f"{name} {share(bool(v.harms) for _, v in sets[name])}" for name in PLAIN if name in sets
    )
    return f"{markdown(lines)}\n\nPlain posts with any harm: {', '.join(plain)}."


def case_tables(cases: Cases) -> str:
    def count(answers: Iterable[bool]) -> str:
        return str(sum(answers))

    def heads(kinds: Iterable[str]) -> list[str]:
        return [f"{kind.replace('_', ' ')} ({len(cases['en', kind])})" for kind in kinds]

    found = [["Found", *heads([*_TO_FLAG, *HARMS]), "Span F1"]]
    wrong = [["Wrongly flagged", *heads(_TO_PASS)]]
    for language in LANGUAGES:
        spans = map(_span_f1, cases_of(language)["insult"], cases[language, "insult"])
        found.append(
            [language]
            + [count(v.flagged for v in cases[language, kind]) for kind in _TO_FLAG]
            + [count(harm in v.harms for v in cases[language, harm]) for harm in HARMS]
            + [f"{fmean(spans):.2f}"]
        )
        wrong.append([language, *(count(v.flagged for v in cases[language, k]) for k in _TO_PASS)])
    return f"{markdown(found)}\n\n{markdown(wrong)}"


def _span_f1(marked: str, verdict: Verdict) -> float:
    edges = [mark.start() - before for before, mark in enumerate(re.finditer("[«»]", marked))]
    truth = tuple(zip(edges[::2], edges[1::2], strict=True))
    return metrics.character_f1(truth, tuple((span.start, span.end) for span in verdict.spans))


def main(argv: Sequence[str] | None = None) -> None:
    parser = scoring_parser("languages", __doc__)
    arguments = parser.parse_args(argv)

    names = [name for name in corpora_in(arguments.data) if name.startswith((*FOLDERS, *PLAIN))]
    splits = read_splits(arguments.data, arguments.split, names)
    verdicts = score_sets(arguments.model, {n: [e.text for e in s] for n, s in splits.items()})
    sets = {name: list(zip(splits[name], verdicts[name], strict=True)) for name in splits}
    written = {
        (file, kind): [re.sub("[«»]", "", text) if kind == "insult" else text for text in texts]
        for file in (*LANGUAGES, _OTHERS)
        for kind, texts in cases_of(file).items()
    }
    cases = score_sets(arguments.model, written)
    tables = (
        language_table(sets),
        detection_table(sets, cases),
        harm_table(sets),
        case_tables(cases),
    )
    print(f"The {arguments.split} splits.", *tables, sep="\n\n")


if __name__ == "__main__":
    main()
