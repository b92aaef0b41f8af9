import json
import random
import shutil

import pytest
import torch

from madstream.cli.main import main
from madstream.models import MadstreamError, Moderator
from madstream.models.engines.cuda import TorchEngine
from madstream.models.engines.screen import Screen
from madstream.models.text.windows import PostTokenizer
from madstream.models.version import FILES, MANIFEST, Version, bundled_repository
from madstream.models.weights import load_network
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.rollouts.role_changes import smoke_test
from madstream.training.corpora.corpus import HARMS
from madstream.training.evaluation.splits import evaluate, read_splits
from madstream.training.fitting import trainer
from madstream.training.fitting.batches import rows_of, shuffle_into_batches
from madstream.training.fitting.mixture import Mixture
from madstream.training.fitting.objective import MultiTask
from madstream.training.fitting.starting_point import starting_point
from madstream.training.recipe import Recipe, read_recipe
from madstream.training.train import train
from tests.support.encoders import write_encoder
from tests.support.made_up import CORPORA, WORDS, write_corpora
from tests.support.processes import ROOT, error_line, madstream

pytestmark = pytest.mark.slow

DISTILLING = "{encoder: x, corpora: [olid], distillation: {copies: {olid: 1}, mad_teacher: %s}}"


@pytest.fixture
def data(tmp_path):
    return write_corpora(tmp_path / "data")


def tiny_recipe(tmp_path, family="bert", **changes):
    # Each layer takes a second to export. ModernBERT's second is of another kind than its first.
    encoder = write_encoder(tmp_path / "encoder", family, layers=1 + (family == "modernbert"))
    settings = {"corpora": CORPORA, "epochs": 6, "learning_rate": 3e-3} | changes
    return Recipe(encoder=str(encoder), **settings)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "distilbert", "modernbert"])
def test_any_encoder_learns_both_tasks_and_serves_in_int8(tmp_path, data, family):
    version = train(tiny_recipe(tmp_path, family), data, tmp_path / "run")
    moderator = Moderator.load(version.folder)
    metrics = evaluate(moderator, read_splits(data, "test", None))
    assert metrics["hatexplain"]["label_f1"] > 0.9
    assert metrics["toxic-spans"]["span_f1"] > 0.9
    assert metrics["olid"]["flagged_f1"] > 0.9
    assert version.manifest.metrics == evaluate(moderator, read_splits(data, "dev", CORPORA))

    # The graph was traced on a short window, and must hold for a full one too.
    rng = random.Random(0)
    texts = [" ".join([*rng.choices(WORDS, k=length), "blorp"]) for length in (0, 5, 40, 125)]
    in_torch = Moderator(version, lambda one: TorchEngine(one, "cpu"))
    for ours, theirs in zip(moderator.score(texts), in_torch.score(texts), strict=True):
        assert ours.scores.model_dump() == pytest.approx(theirs.scores.model_dump(), abs=0.05)
    seed_repository(tmp_path / "repo")
    assert Repository(tmp_path / "repo").publish(version.folder, smoke_test) == 2
    for name in FILES:
        assert str(tmp_path).encode() not in (version.folder / name).read_bytes()
        assert b"site-packages" not in (version.folder / name).read_bytes()


def test_every_stage_together_gives_calibrated_verdicts_with_every_head(tmp_path, data):
    corpora = [*CORPORA, "jigsaw-six-labels"]
    recipe = tiny_recipe(
        tmp_path,
        corpora=corpora,
        new_words=5,
        preparation={"unmask": True},
        adaptation={"corpora": ["olid"], "epochs": 1},
        generated_posts=20,
        joined_posts=20,
        noise=0.05,
        details=True,
        corpus_heads=True,
        epochs=8,
        calibration=dict.fromkeys(corpora, 1),
        most_flagged={"olid": 0.1},
        thresholds=None,
        screen={"posts": {"olid": 1000}, "generated_posts": 20, "learning_rate": 3e-3},
    )
    version = train(recipe, data, tmp_path / "run")
    moderator = Moderator.load(version.folder)
    insult, hate, normal, empty = moderator.score(
        ["the train bl0rp", "the snarg train", "the train", ""]
    )
    assert (insult.target, hate.target, normal.target) == ("individual", "group", None)
    assert insult.categories.insult > 0.5 > insult.categories.identity_attack
    assert hate.categories.identity_attack > 0.5 > hate.categories.insult
    assert set(empty.categories.model_dump().values()) == {0}
    assert [span.text for span in insult.spans] == ["bl0rp"]
    assert evaluate(moderator, read_splits(data, "test", corpora))["olid+davidson"]["ece"] < 0.05
    assert version.manifest.metrics["olid"]["harmless_flagged"] <= 0.1

    posts = [version.tokenizer()(text).windows[0].ids for text in ("the snarg", "the train")]
    ((_, (abusive, harmless)),) = Screen(version).read(posts)
    assert 1 - harmless[0] < version.manifest.thresholds.screen < 1 - abusive[0]


def test_a_student_learns_every_head_from_its_teacher_alone(tmp_path, data):
    corpora = [*CORPORA, "jigsaw-six-labels"]
    teacher = write_encoder(tmp_path / "larger", "roberta")
    recipe = tiny_recipe(
        tmp_path,
        corpora=corpora,
        details=True,
        corpus_heads=True,
        passes=dict.fromkeys(corpora, 0),
        distillation={
            "mad_teacher": {"encoder": str(teacher), "epochs": 6, "learning_rate": 3e-3},
            "copies": {"olid": 3, "davidson": 3},
            "passes": 5,
            "temperature": 2,
        },
        calibration={"olid": 1, "hatexplain": 1},
    )
    version = train(recipe, data, tmp_path / "run")
    moderator = Moderator.load(version.folder)
    metrics = evaluate(moderator, read_splits(data, "test", corpora))
    assert metrics["hatexplain"]["label_f1"] > 0.9
    assert metrics["toxic-spans"]["span_f1"] > 0.9
    assert metrics["jigsaw-six-labels"]["insult_auc"] > 0.9
    assert [v.target for v in moderator.score(["the blorp", "the snarg"])] == [
        "individual",
        "group",
    ]

    # Once it has read the texts, the teacher is needed no more.
    for folder in (teacher, tmp_path / "run/mad-teacher", version.folder):
        shutil.rmtree(folder)
    assert train(recipe, data, tmp_path / "run").manifest == version.manifest


def test_a_manifest_with_no_optional_key_is_a_plain_mad_model(tmp_path, data):
    folder = train(tiny_recipe(tmp_path, epochs=3), data, tmp_path / "run").folder
    texts = ["the blorp train", "the bl0rp train", "the train"]
    before = Moderator.load(folder).score(texts)
    written = json.loads((folder / MANIFEST).read_bytes())
    least = {
        "format": 1,
        "labels": ["normal", "offensive", "hate"],
        "preparation": {"link": "URL", "handle": "@USER"},
        "windowing": {"size": 126, "overlap": 32},
        "thresholds": {"post": 0.5, "span": 0.5},
    } | {key: written[key] for key in ("recipe", "metrics", "checksums")}
    (folder / MANIFEST).write_text(json.dumps(least))
    after = Moderator.load(folder).score(texts)
    assert [one.model_copy(update={"model": before[0].model}) for one in after] == before
    assert before[0].flagged
    assert (before[0].categories, before[0].target) == (None, None)
    assert load_network(Version.open(folder)).detail_head is None


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, data):
    recipe = tiny_recipe(tmp_path, epochs=1, checkpoint_steps=5)
    lessons = list(Mixture(recipe, data, tmp_path / "unused").epoch(recipe, 0, frozenset()))
    steps = []

    def fit(checkpoint, recipe=recipe, stop_at=None):
        def count(*_):
            steps.append(checkpoint)
            if steps.count(checkpoint) == stop_at:
                raise KeyboardInterrupt

        torch.manual_seed(0)
        network, words = starting_point(recipe)
        tokenizer = PostTokenizer(words, recipe.preparation, recipe.windowing)
        rows = [row for lesson in lessons for row in rows_of(lesson, tokenizer)]
        objective = MultiTask(network, recipe)
        objective.register_forward_pre_hook(count)
        batches = shuffle_into_batches(rows, recipe, 0)
        trainer.fit(objective, lambda _: batches, recipe, tmp_path / checkpoint, "settings")
        return torch.nn.utils.parameters_to_vector(network.parameters())

    whole = fit("whole.pt")
    with pytest.raises(KeyboardInterrupt):
        fit("stopped.pt", stop_at=13)
    assert torch.equal(fit("stopped.pt"), whole)
    assert steps.count("stopped.pt") == steps.count("whole.pt") + 3  # steps 11 to 13 ran twice

    reseeded = recipe.model_copy(update={"seed": 1})
    assert not torch.equal(fit("reseeded.pt", reseeded), whole)
    with pytest.raises(MadstreamError, match="another recipe"):
        fit("whole.pt", reseeded)


def test_a_version_can_be_trained_further_from_the_command_line(
    tmp_path, data, monkeypatch, capsys
):
    """It knows "blorp" as an insult, and here learns another."""
    stored = ROOT / "tests/stored/version-1"
    assert not Moderator.load(stored).score(["whales train"])[0].flagged
    rows = [
        f"{word} {other},{'hate' if word == 'whales' else 'normal'}"
        for word in ("whales", "the")
        for other in WORDS
        if other != "whales"
    ]
    (data / "own.csv").write_text("\n".join(["text,label", *rows]))
    recipe = {
        "encoder": str(stored),
        "corpora": ["own.csv"],
        "learning_rate": 2e-3,
        "epochs": 30,
    }
    (tmp_path / "more.json").write_text(json.dumps(recipe))
    monkeypatch.chdir(tmp_path)
    assert main(["train", "more.json", "--data", str(data)]) == 0
    texts = ["whales train", "the blorp train", "the train"]
    learnt, remembered, harmless = Moderator.load("runs/more/version").score(texts)
    assert (learnt.label, harmless.label) == ("hate", "normal")
    assert [span.text for span in remembered.spans] == ["blorp"]
    assert main(["train", "more.json", "--data", str(data)]) == 1
    assert "--out" in capsys.readouterr().err.splitlines()[-1]


def test_a_recipe_can_start_from_the_bundled_version():
    network, _ = starting_point(
        Recipe(encoder="bundled", corpora=["olid"], details=True, harms=HARMS)
    )
    stored = load_network(Version.open(bundled_repository())).state_dict()
    assert all(value.equal(stored[name]) for name, value in network.state_dict().items())


def test_the_bundled_version_was_made_by_the_default_recipe():
    manifest = Version.open(bundled_repository()).manifest
    assert Recipe(**manifest.recipe) == read_recipe("default")
    second = Version.open(bundled_repository()).second.manifest
    assert Recipe(**second.recipe) == read_recipe(manifest.recipe["other_languages"])


@pytest.mark.parametrize("name", ["english-base", "multilingual-distilled"])
def test_a_recipe_for_a_gpu_has_a_teacher(name):
    assert "large" in read_recipe(name).of_teacher().encoder


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("encoder: [", "not YAML"),
        ("{encoder: x, corpora: [olid], epoch: 3}", "epoch: Extra"),
        ("{encoder: x, corpora: [olid], passes: {cad: 2}}", "passes names cad"),
        (DISTILLING % "{encoder: y, details: true}", "cannot set details"),
        (DISTILLING % "{epochs: 2}", "encoder"),
        (DISTILLING % "{encoder: y}, lean: {cad: 1}", "lean: Extra"),
        ("", "valid dictionary"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "recipe.yaml").write_text(content)
    with pytest.raises(MadstreamError, match=cause):
        read_recipe(str(tmp_path / "recipe.yaml"))


def test_a_recipe_that_would_teach_nothing_is_refused(tmp_path, data):
    with pytest.raises(MadstreamError, match="draws no posts"):
        train(tiny_recipe(tmp_path, passes=dict.fromkeys(CORPORA, 0)), data, tmp_path / "run")
    (data / "plain").mkdir()
    (data / "plain/few.txt").write_text("only a test split\n")
    stage = {"mad_teacher": {"encoder": "x"}, "copies": {"plain/few": 1}}
    with pytest.raises(MadstreamError, match="plain/few has no training text"):
        train(tiny_recipe(tmp_path, distillation=stage), data, tmp_path / "run")


def test_a_bad_encoder_is_refused_before_the_corpora_are_read(tmp_path):
    recipe = Recipe(encoder=str(tmp_path), corpora=CORPORA)
    with pytest.raises(MadstreamError, match="cannot load the encoder"):
        train(recipe, tmp_path / "no data", tmp_path / "run")


def test_missing_data_is_named(tmp_path):
    assert "--data" in error_line(madstream("evaluate"))
    assert "holds no corpus" in error_line(madstream("evaluate", "--data", tmp_path))
    assert "olid-training" in error_line(
        madstream("evaluate", "--data", tmp_path, "--corpus", "olid")
    )
