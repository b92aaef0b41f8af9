"""Each method of the papers learns the made-up corpora, and tables resume and share runs."""

import json
import random
import re

import pytest
import torch
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer

from madstream.cli.main import main
from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import ABUSIVE, NORMAL, Corpus, Example
from madstream.training.papers.cost import measure_cost
from madstream.training.papers.experiment import Experiment
from madstream.training.papers.methods.lexicon import Lexicon
from madstream.training.papers.methods.neural import NeuralModel
from madstream.training.papers.methods.preprocessing import preprocess
from madstream.training.papers.runs import Runs
from madstream.training.papers.tables.choices import Choices
from madstream.training.papers.tables.grid import lay_out
from madstream.training.papers.tables.measuring import figure_of
from madstream.training.papers.tables.recipe import Grid, bundled_titles, read_table_recipe
from madstream.training.papers.task import task_of
from tests.support.encoders import write_encoder
from tests.support.made_up import WORDS, write_corpora
from tests.support.processes import ROOT

pytestmark = pytest.mark.slow

QUICK = {"epochs": 5, "learning_rate": 0.005, "units": 16}
LSTM = {"epochs": 15, "learning_rate": 0.01, "units": 64, "dropout": 0}
SPANS = {"corpus": "toxic-spans", "task": "spans", "metric": "character_f1"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = write_corpora(tmp_path_factory.mktemp("data"))
    with (folder / "olid/olid-training-v1.0.tsv").open("a") as file:  # OLID's rarer classes
        for word in WORDS[:20]:
            file.write(f"0\t{word} xx xx\tOFF\tUNT\tNULL\n0\txx {word}\tOFF\tTIN\tOTH\n")
    return folder


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(write_encoder(tmp_path_factory.mktemp("encoder"), "bert"))


@pytest.fixture
def figure(data, encoder, tmp_path):
    def measure(**keys):
        keys = QUICK | {"corpus": "hatexplain", "encoder": encoder} | keys
        return figure_of(Choices().cell(keys), Runs(data, tmp_path))[0]

    return measure


@pytest.fixture
def reproduce(data, encoder, tmp_path, capsys):
    def run(*arguments):
        common = ["--data", data, "--out", tmp_path / "out", "--encoder", encoder]
        quick = [f"--set={key}={value}" for key, value in QUICK.items()]
        return main(["reproduce", *map(str, common + quick + [*arguments])]), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "svm", "join_dev": True},
        {"method": "svm", "corpus": "olid", "classes": "target"},
        {"method": "contextual-lstm"} | LSTM,
        {"method": "lstm", "balanced": True} | LSTM,
        {"preprocess": True, "early_stopping": {"steps": 10}},
        SPANS | {"method": "lexicon"},
        SPANS | {"method": "bilstm", "crf": True, "learning_rate": 0.03},
        SPANS | {"crf": True},
        SPANS | {"tokens": 8, "seeds": [0, 1], "variants": [{}, {"epochs": 4}], "vote": True},
        SPANS | {"seeds": [0, 1], "vote": "soft", "span_threshold": 0.4},
    ],
    ids=str,
)
def test_each_method_learns(figure, keys):
    assert figure(**keys) > 0.9


def test_the_lstm_reads_fixed_vectors_from_a_glove_file(figure, tmp_path):
    def glove(rude):
        vectors = dict.fromkeys(WORDS, "0 0 1") | dict(zip(["blorp", "snarg"], rude, strict=True))
        path = tmp_path / "glove.txt"
        path.write_text("".join(f"{word} {vector}\n" for word, vector in vectors.items()))
        return figure(method="lstm", vectors=path, learning_rate=0.05)

    assert glove(["2 0 0", "0 2 0"]) > 0.9
    assert glove(["0 0 1.0", "0 0 1.0"]) < 0.7  # vectors that could move would part the words


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "modernbert"])
def test_mad_learns_both_tasks_on_a_retrained_encoder(figure, tmp_path, family):
    encoder = str(write_encoder(tmp_path / "plain", family))
    keys = {"encoder": encoder, "retraining": {"epochs": 1, "dev": True}, "task": "both"}
    assert figure(**keys) > 0.9
    assert figure(**keys, metric="token_f1") > 0.9
    assert len([*tmp_path.glob("models/*")]) == 1


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert"])
def test_an_encoders_first_layers_are_retrained_and_tuned_into_folders(figure, tmp_path, family):
    whole = str(write_encoder(tmp_path / "plain", family))
    keys = {"encoder": f"{whole}:1", "retraining": {"epochs": 1}}
    retrained, tuned = (figure(**keys, metric=metric) for metric in ("folder", "tuned_folder"))
    assert figure(**keys) > 0.9
    assert AutoConfig.from_pretrained(tuned).num_hidden_layers == 1
    # Too short a run for any encoder but one that has learnt the task already.
    brief = {"epochs": 1, "learning_rate": 1e-9, "head_rate": 0.05}
    assert figure(encoder=tuned, **brief) > 0.9 > figure(encoder=retrained, **brief)
    with pytest.raises(MadstreamError, match="only 2 layers"):
        figure(encoder=f"{whole}:3")


def test_a_model_is_trained_again_when_its_encoders_folder_changes(data, tmp_path):
    experiment = Experiment(corpus="olid", encoder=f"{write_encoder(tmp_path / 'mine', 'bert')}:1")
    before = Runs(data, tmp_path).folder(experiment)
    assert Runs(data, tmp_path).folder(experiment) == before
    write_encoder(tmp_path / "mine", "roberta")
    assert Runs(data, tmp_path).folder(experiment) != before


def test_an_ensembles_members_may_have_other_encoders_by_their_roles():
    variants = [{"epochs": 2}, {"encoder": "roberta", "epochs": 7}]
    cell = Choices("paper", ["roberta=mine"], seeds=1, changes=["posts=9"]).cell(
        {"corpus": "olid", "encoder": "bert", "variants": variants}
    )
    assert [(each.encoder, each.epochs, each.posts) for each in cell.members] == [
        ("google-bert/bert-base-uncased", 2, 9),
        ("mine", 7, 9),
    ]


def test_the_gate_keeps_spans_off_the_posts_that_mad_calls_normal(figure):
    keys = {"task": "both", "span_threshold": 0.006, "metric": "marked_words", "epochs": 3}
    assert figure(**keys, only="normal") > 0 == figure(**keys, only="normal", span_gate=0.5)
    assert figure(**keys, only="hate") == figure(**keys, only="hate", span_gate=0.5) > 0


def test_alpha_and_beta_weigh_the_two_losses(data, encoder, tmp_path, monkeypatch):
    def first_loss(self, batch, device, forward=NeuralModel.forward):
        raise StopIteration(forward(self.eval(), batch, device).item())

    def loss(**keys):
        experiment = Experiment(corpus="hatexplain", encoder=encoder, task="both", **keys)
        with pytest.raises(StopIteration) as stopped:
            Runs(data, tmp_path).guesses(experiment, ["a"])
        return stopped.value.value

    monkeypatch.setattr(NeuralModel, "forward", first_loss)
    post, token = loss(beta=1e-9), loss(alpha=1e-9)
    assert post != pytest.approx(token, abs=0.05)
    assert loss(alpha=1, beta=3) == pytest.approx((post + 3 * token) / 4)


def test_transfer_brings_what_the_other_corpus_taught(figure, tmp_path):
    rows = [{"text": "the blorp", "spans": [[4, 9]], "split": "train"}]
    rows += [{"text": "the snarg train", "spans": [[4, 9]], "split": "test"}]
    (tmp_path / "few.jsonl").write_text("\n".join(map(json.dumps, rows)))
    keys = SPANS | {"corpus": str(tmp_path / "few.jsonl")}
    assert figure(**keys) < figure(**keys, transfer="hatexplain") == 1


def test_a_retrained_encoder_is_a_hugging_face_folder_that_knows_its_text(reproduce, tmp_path):
    (tmp_path / "mine.txt").write_text("the train the blorp the coast\n" * 200)
    retraining = "--set=retraining={epochs: 8, learning_rate: 0.01}"
    _, out, _ = reproduce("fbert", "--corpus", tmp_path / "mine.txt", retraining, "--json")
    (row,) = json.loads(out)["rows"].values()
    tokenizer = AutoTokenizer.from_pretrained(row["folder"]["ours"])
    model = AutoModelForMaskedLM.from_pretrained(row["folder"]["ours"])
    ids = torch.tensor([tokenizer.encode("the train the blorp the coast")])
    ids[0, 4] = tokenizer.convert_tokens_to_ids("[MASK]")
    assert tokenizer.decode(model(ids).logits[0, 4].argmax()) == "blorp"


def test_the_thesiss_preprocessing():
    text = "@bob  so &#128514; https://t.co/a#b #BuildTheWall #lovethisweather👍🏽"
    assert preprocess(text) == (
        "@USER so face with tears of joy URL build the wall love this weather "
        "thumbs up medium skin tone"
    )


def test_the_lexicon_matches_listed_and_often_marked_words(tmp_path):
    (tmp_path / "words.txt").write_text("Blorp\n\n")
    taught = [Example("the snarg", ABUSIVE, ((0, 9),)), Example("the end", NORMAL, ())]
    found = [
        Lexicon([tmp_path / "words.txt"], taught, whole)(["İ the BLORPS, snarg"])[0].spans
        for whole in (True, False)
    ]
    assert found == [((14, 19),), ((6, 11), (14, 19))]


def test_a_sample_has_its_share_of_abuse_and_no_test_post():
    train = [Example(f"post {n}", ABUSIVE if n % 2 else NORMAL) for n in range(100)]
    corpus = Corpus(train, [], [Example(f"@bob POST, {n}!", NORMAL) for n in range(20)])
    for seed in range(5):
        share = random.Random(seed).randint(1, 39) / 40
        keys = {"posts": 40, "positive_share": share, "seed": seed}
        task = task_of(Experiment(corpus="x", encoder="x", **keys), corpus)
        assert sum(e.kind == "abusive" for e in task.train) == round(40 * share)
        assert len({e.text for e in task.train} - {e.text for e in train[:20]}) == 40


def test_the_cost_of_a_network_is_measured(data, encoder, tmp_path):
    experiment = Experiment(corpus="hatexplain", encoder=encoder, task="both")
    task = task_of(experiment, Runs(data, tmp_path).corpus("hatexplain", False))
    cost = measure_cost(experiment, task, encoder)
    assert min(cost["ram_gb"], cost["epoch_seconds"], cost["cpu_seconds"]) > 0
    assert ("gpu_gb" in cost) == torch.cuda.is_available()


@pytest.mark.parametrize("size", ["tiny", "small", "paper"])
def test_every_bundled_table_lays_out_with_each_of_the_papers_figures(size):
    classes = ["racism", "sexism", "none", "hate", "offensive", "normal"]
    classes += ["hateful", "abusive", "spam"]
    for recipe in map(read_table_recipe, bundled_titles()):
        if isinstance(recipe, Grid):
            places = list(lay_out(recipe, Choices(size), lambda _: classes))
            published = [x for row in recipe.paper.values() for x in row if x is not None]
            shown = [place.figure.paper for place in places if place.figure.paper is not None]
            assert sorted(shown) == sorted(published), recipe.title
            assert size != "paper" or all(place.cell for place in places)


def test_a_stopped_table_resumes_to_the_same_figures(reproduce, tmp_path, monkeypatch):
    steps, stop_at = [], None

    def counted(self, batch, device, forward=NeuralModel.forward):
        steps.append(1)
        if len(steps) == stop_at:
            raise KeyboardInterrupt
        return forward(self, batch, device)

    def guesses(out):
        return [path.read_text() for path in sorted(tmp_path.glob(f"{out}/models/*/guesses*"))]

    monkeypatch.setattr(NeuralModel, "forward", counted)
    table = ["swamy-5", "--row", "a", "--row", "c", "--set=checkpoint_steps=10", "--set=epochs=2"]
    status, whole, _ = reproduce(*table, "--out", tmp_path / "whole")
    assert (status, "(0.8168)" in whole) == (0, True)
    needed, stop_at = len(steps), len(steps) + 13
    assert reproduce(*table)[0] == 130
    assert "not run [1]" in reproduce(*table, "--finished")[1]
    assert reproduce(*table)[1] == reproduce(*table)[1] == whole
    assert len(steps) == 2 * needed + 3  # steps 11 to 13 ran twice
    assert guesses("out") == guesses("whole")


def test_a_users_corpus_joins_the_matrix_and_is_tagged(reproduce, tmp_path):
    rng, mine = random.Random(1), str(tmp_path / "mine.csv")
    texts = [" ".join(rng.choices(WORDS, k=5)) for _ in range(100)]
    rows = [f"{text} snarg,hate\n" for text in texts[:50]] + [f"{t},ok\n" for t in texts[50:]]
    (tmp_path / "mine.csv").write_text("text,label\n" + "".join(rows))
    corpora = ["--corpus", "davidson", "--corpus", mine, "--json"]
    status, out, _ = reproduce("swamy-4", "swamy-6", *corpora, "--set=epochs=8")
    matrix, tags = map(json.loads, out.splitlines())
    assert status == 0
    assert matrix["rows"]["davidson"][f"{mine} F1"]["ours"] > 0.9
    assert matrix["rows"][mine]["davidson F1"]["ours"] < 0.8  # it never saw "blorp"
    assert matrix["rows"]["davidson"]["davidson F1"]["paper"] == 0.9351
    assert matrix["rows"][mine]["davidson F1"]["paper"] is None
    assert (tmp_path / "out/swamy-4-tiny.png").exists()
    assert min(tags["rows"][f"{mine} hate"][tag]["ours"] for tag in ("OFF", "TIN", "GRP")) > 90
    assert tags["rows"]["davidson offensive"]["IND"]["ours"] > 90
    assert tags["rows"][f"{mine} normal"]["NOT"]["ours"] > 90


def test_the_recipe_in_the_docs_runs(reproduce, tmp_path):
    page = (ROOT / "docs/research/experiments.md").read_text("utf-8")
    (tmp_path / "mine.yaml").write_text(re.findall(r"```yaml\n(.*?)```", page, re.S)[0])
    status, out, _ = reproduce(tmp_path / "mine.yaml", "--json")
    rows = json.loads(out)["rows"]
    assert (status, len(rows["MAD ensemble"]["dev"]["members"])) == (0, 4)
    assert rows["MAD"]["dev"]["ours"] > 0.9


def test_a_cell_that_cannot_be_had_says_why_and_spares_the_rest(reproduce):
    status, out, _ = reproduce("swamy-3")
    assert status == 1
    assert "250 (24,783)" in out
    assert "waseem_hovy.csv is missing" in out
    status, out, _ = reproduce("sarkar-5", "--row", "HateBERT")
    assert (status, "--encoder hatebert=NAME" in out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--list"),
        (["swamy-5", "swamy-9"], "no recipe 'swamy-9'"),
        (["swamy-5", "--row", "D"], "choose from"),
        (["swamy-5", "--set", "epoch=1"], "KEY=VALUE"),
        (["swamy-5", "--set", "epochs=0"], "row 'A', column 'macro-F1': epochs"),
        (["swamy-5", "--set", "metric=token_f1"], "gives no token_f1"),
        (["sarkar-4.2", "--set", "span_gate=0.5"], "needs `task: both`"),
        (["swamy-5", "--encoder", "bundled:2"], "is a madstream version"),
        (["swamy-5", "--encoder", "elmo=x"], "the roles are"),
        (["sarkar-4.2", "--row", "BERT", "--corpus", "olid"], "no training posts with spans"),
        (["swamy-resampling", "--corpus", "olid"], "lower `posts`"),
    ],
)
def test_a_bad_request_is_refused_with_the_cause(reproduce, arguments, cause):
    status, _, err = reproduce(*arguments)
    assert status == 1
    assert cause in err


def test_the_list_names_every_table(reproduce):
    assert [line.split()[0] for line in reproduce("--list")[1].splitlines()] == [*bundled_titles()]
