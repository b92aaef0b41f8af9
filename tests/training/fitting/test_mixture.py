"""What the model is taught, and what it never sees."""

import random
import re
from collections import Counter

import pytest

from benchmarks.language_cases import LANGUAGES, cases_of
from madstream.models.network import UNLABELLED
from madstream.models.version import Version, bundled_repository
from madstream.training.corpora.corpus import (
    ABUSIVE,
    HARMS,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    UNKNOWN,
    Example,
)
from madstream.training.corpora.data_folder import read_corpus
from madstream.training.corpora.public import HELD_OUT_TERMS
from madstream.training.fitting.batches import rows_of
from madstream.training.fitting.mixture import Mixture
from madstream.training.fitting.teachers import detoxify as teacher
from madstream.training.recipe import Recipe
from madstream.training.synthesis.augmentation import counterfactual, identity_balance, quoted
from madstream.training.synthesis.lessons import (
    Lesson,
    TeacherView,
    firm_lesson,
    reconcile,
    with_harms,
)
from madstream.training.synthesis.templates import generate, groups
from tests.support.encoders import write_teacher
from tests.support.made_up import CORPORA, write_corpora


@pytest.fixture
def data(tmp_path):
    return write_corpora(tmp_path / "data")


def epoch(data, number=0, **settings):
    recipe = Recipe(encoder="unused", **{"corpora": CORPORA} | settings)
    return list(Mixture(recipe, data, data / "teacher.bin").epoch(recipe, number, frozenset()))


def test_training_drops_texts_that_any_test_split_holds(data):
    first, second, third, *rest = (lesson.text for lesson in epoch(data, corpora=["olid"]))
    (data / "plain").mkdir()
    (data / "plain/tweets.txt").write_text(f"@someone {first.upper()}!\n")
    with (data / "toxic-spans/tsd_test.csv").open("a") as file:
        file.write(f"[],{second}\n")
    (data / "founta").mkdir()
    (data / "founta/founta_binary.csv").write_text(f"text,label\n{third},normal\n")
    assert sorted(lesson.text for lesson in epoch(data, corpora=["olid"])) == sorted(rest)
    assert epoch(data, corpora=["founta"]) == []


def test_a_shortened_corpus_keeps_the_shares_of_its_classes(data):
    whole, short = (
        Counter(lesson.given for lesson in epoch(data, corpora=["davidson"], most_posts=most))
        for most in ({}, {"davidson": 30})
    )
    assert short.total() == 30
    for labels, count in whole.items():
        assert short[labels] == pytest.approx(30 * count / whole.total(), abs=1)


def test_the_mixture_keeps_spans_on_their_words_and_doubts_normal_swearing(data):
    with (data / "toxic-spans/tsd_train.csv").open("a") as file:
        file.write(
            '"[0, 1, 2, 3, 4]",blorp and some more words. The second sentence is harmless.\n'
        )
    (data / "swearing.txt").write_text("Cello\nBread\n")
    lessons = epoch(
        data,
        profanity="swearing.txt",
        not_profanity=["bread"],
        clean_sentences=True,
        joined_posts=100,
    )
    (clean,) = (each for each in lessons if each.text == "The second sentence is harmless.")
    assert (clean.labels, clean.spans) == (NORMAL, ())
    assert {e.text[a:b] for e in lessons for a, b in e.spans or ()} == {"blorp", "snarg"}
    assert {e.labels for e in lessons if "cello" in e.text and "normal" in e.labels} == {NOT_HATE}
    assert any(e.labels == NORMAL and "bread" in e.text for e in lessons)
    joined = lessons[-100:]
    assert max(len(e.text) for e in joined) > 400
    assert all((e.labels == NORMAL) == (not re.search("blorp|snarg", e.text)) for e in joined)


def test_passes_spread_a_corpus_evenly_over_the_epochs(data):
    once = Counter(lesson.text for lesson in epoch(data, corpora=["olid"]))
    seen = Counter(
        lesson.text
        for number in range(3)
        for lesson in epoch(data, number, corpora=["olid"], passes={"olid": 2})
    )
    assert seen == once + once


@pytest.mark.parametrize(
    ("text", "given", "toxicity", "labels", "chance"),
    [
        ("a quiet day", UNKNOWN, 0.1, OFFENSIVE, 0.001),
        ("what a fool", UNKNOWN, 0.9, OFFENSIVE, 0.729),
        ("darn it", UNKNOWN, 0.6, OFFENSIVE, 0.6),
        ("a gay man spoke", UNKNOWN, 0.9, UNKNOWN, None),
        ("I'm a fool", UNKNOWN, 0.9, UNKNOWN, None),
        ("darn it", NORMAL, 0.9, NOT_HATE, None),
        ("politely put", HATE, 0.0, HATE, None),
        ("gay fool", ABUSIVE, 1.0, ABUSIVE, 1.0),
        ("a sly dig", ABUSIVE, 0.0, OFFENSIVE, 0.85),
    ],
)
def test_the_teacher_is_believed_only_where_it_is_sound(text, given, toxicity, labels, chance):
    lesson = reconcile(
        Example(text, given), 0, frozenset({"darn"}), TeacherView.of([toxicity, 0, 0, 0, 0, 0])
    )
    assert (lesson.labels, lesson.given) == (labels, given)
    assert lesson.chance == pytest.approx(chance)


def test_the_teacher_scores_each_text_once_even_after_a_stop(tmp_path, monkeypatch):
    name, cache = str(write_teacher(tmp_path / "teacher")), tmp_path / "scores"
    texts = ["the train", "blorp the train", "snarg", "the train"]
    first = teacher.teacher_scores(name, texts, cache)
    assert len({tuple(row) for row in first.tolist()}) == 3
    cache.write_bytes(cache.read_bytes()[:-5])  # stopped in the middle of a record
    assert teacher.teacher_scores(name, texts, cache) == pytest.approx(first, abs=0.02)
    monkeypatch.delattr(teacher, "_score")
    assert teacher.teacher_scores(name, texts[::-1], cache) == pytest.approx(first[::-1], abs=0.02)


def test_every_template_fills_in_with_no_held_out_term():
    held_out = re.compile(rf"\b({'|'.join(HELD_OUT_TERMS)})s?\b", re.IGNORECASE)
    templates = sum(len(group.templates) for group in groups())
    for example in generate(4 * templates, random.Random(0)):
        assert not re.search("[{}«»]", example.text)
        assert not held_out.search(example.text)
        assert (example.labels == NORMAL) == (not example.spans) == (example.target is None)
        assert all(example.text[start:end].strip() for start, end in example.spans)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_every_kind_of_template_and_none_is_a_test_case(language):
    taught, kept = (
        list(generate(3000, random.Random(0), [language], dev=dev)) for dev in (False, True)
    )
    for example in taught + kept:
        assert not re.search("[{}«»]", example.text)
        assert (example.labels == NORMAL) == (not example.spans) == (example.target is None)
    assert {name for e in taught for name, applies in e.categories if applies} > set(HARMS)
    assert {example.labels for example in taught} == {NORMAL, OFFENSIVE, HATE}
    texts = {example.text for example in taught}
    assert sum(example.text in texts for example in kept) < len(kept) / 50
    assert sum(case in texts for cases in cases_of(language).values() for case in cases) < 3


def test_a_post_teaches_only_the_harms_that_it_can_be_trusted_on():
    def harms(text, labels, **judged):
        lesson = firm_lesson(Example(text, labels, categories=tuple(judged.items())))
        found = with_harms(lesson, frozenset({"lewd"})).categories
        return {name: found[name] for name in HARMS if name in found}

    none = dict.fromkeys(HARMS, 0)
    assert harms("plain", NORMAL) == none
    assert harms("plain", NORMAL, spam=True) == none | {"spam": 1}
    assert harms("plain", OFFENSIVE, threat=True) == none | {"violence": 1}
    assert harms("Lewd", OFFENSIVE).keys() == {"self_harm", "spam"}


def test_what_is_no_hate_is_presumed_normal_unless_it_swears():
    def lesson(text, labels):
        return reconcile(Example(text, labels), 0, frozenset({"darn"}), None, 0.1)

    assert lesson("plain", NOT_HATE).abusiveness == lesson("plain", UNKNOWN).abusiveness == 0.1
    assert lesson("darn it", NOT_HATE).abusiveness is None
    assert lesson("plain", HATE).abusiveness == 1


def test_a_quoted_post_keeps_its_label_and_its_spans():
    rng, lesson = random.Random(0), firm_lesson(Example("you blorp", OFFENSIVE, ((4, 9),)))
    framed = [quoted(lesson, rng) for _ in range(30)]
    assert len({each.text for each in framed}) > 15
    assert {(each.labels, each.text[slice(*each.spans[0])]) for each in framed} == {
        (OFFENSIVE, "blorp")
    }


def test_a_counterfactual_names_another_group_throughout():
    rng = random.Random(0)
    lesson = firm_lesson(Example("Gay or not gay, no gaydar", NORMAL))
    texts = {counterfactual(lesson, rng).text for _ in range(20)}
    assert len(texts) > 5
    assert all(re.fullmatch(r"(.+) or not \1, no gaydar", text) for text in texts)
    unsure = firm_lesson(Example("that is so gay", ABUSIVE))
    assert counterfactual(unsure, rng) == unsure


def test_each_identity_term_ends_up_in_as_many_harmless_posts_as_abusive_ones():
    texts = {"Sikhs, ugh": HATE, "ugh, a Sikh": HATE, "Sikhs, yuck": HATE, "a Sikh spoke": NORMAL}
    texts |= {"a deaf man": NORMAL, "Hindus, ugh": HATE, "a Sikh, perhaps": UNKNOWN}
    added = identity_balance([Lesson(*pair) for pair in texts.items()], random.Random(0))
    assert [lesson.text for lesson in added] == ["a Sikh spoke"] * 2


def test_self_deprecation_is_not_taught_as_abuse(data):
    with (data / "olid/olid-training-v1.0.tsv").open("a") as file:
        for text, label in [("I'm such an idiot", "OFF"), ("I am so dumb", "NOT")] * 9:
            file.write(f"1\t{text} {file.tell()}\t{label}\tNULL\tNULL\n")
    texts = " ".join(lesson.text for lesson in epoch(data, corpora=["olid"]))
    assert "so dumb" in texts
    assert "an idiot" not in texts


def test_a_teachers_marks_become_soft_token_targets():
    tokenizer = Version.open(bundled_repository()).tokenizer()
    spans, scores = ((6, 9), (10, 15)), (0.25, 0.75)
    lesson = Lesson("&amp; you idiot", UNKNOWN, None, (0, 2, 0), spans, scores)
    (row,) = rows_of(lesson, tokenizer)
    assert (row.toxic, row.logits) == ([UNLABELLED, 0, 0.25, 0.75], (0, 2, 0))


def test_only_the_window_with_the_abuse_takes_the_posts_label():
    tokenizer = Version.open(bundled_repository()).tokenizer()
    text = "&amp; " + "word " * 200 + "idiot"
    lesson = Lesson(text, OFFENSIVE, spans=((len(text) - 5, len(text)),))
    first, last = rows_of(lesson, tokenizer)
    assert (first.allowed, last.allowed) == ((True, True, True), (False, True, False))
    assert (last.toxic[0], *last.toxic[-2:]) == (UNLABELLED, 0, 1)
    assert 1 not in first.toxic


def test_a_corpus_with_no_split_is_split_by_class(data):
    corpus = read_corpus("davidson", data)
    assert len(corpus.train) + len(corpus.dev) + len(corpus.test) == 250
    assert len(corpus.test) == pytest.approx(50, abs=1)
    assert len({example.labels for example in corpus.dev}) == 3


def test_the_identity_test_shares_no_term_or_template_with_training(data):
    (data / "extra/identity_templates.csv").write_text(
        "text,label,template\n"
        "hug deaf,nontoxic,verb_adj\nhug transgender,nontoxic,verb_adj\n"
        "I am trans,nontoxic,am_hate_adj\nI am transgender,nontoxic,am_hate_adj\n"
    )
    corpus = read_corpus("identity-templates", data)
    assert [[e.text for e in split] for split in (corpus.train, corpus.dev, corpus.test)] == [
        ["I am transgender"],
        ["hug transgender"],
        ["hug deaf"],
    ]
