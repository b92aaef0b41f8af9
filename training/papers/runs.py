"""Train each experiment once. A run's folder is named by its keys and data, so tables share it."""

import json
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

from safetensors.torch import load_file, save_file

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import ABUSIVE, Classes, Corpus, class_of
from madstream.training.corpora.data_folder import corpora_in, read_corpus
from madstream.training.corpora.splitting import Texts, split_by_class
from madstream.training.fitting.adaptation import retrain
from madstream.training.fitting.encoders import place_of, save_encoder
from madstream.training.fitting.hardware import best_device
from madstream.training.fitting.parallel import publish
from madstream.training.papers.cost import cost_of
from madstream.training.papers.experiment import Experiment, Retraining
from madstream.training.papers.methods.guesses import Guess, Model
from madstream.training.papers.methods.lexicon import Lexicon
from madstream.training.papers.methods.networks import untrained
from madstream.training.papers.methods.neural import NeuralModel
from madstream.training.papers.methods.preprocessing import preprocess
from madstream.training.papers.methods.svm import Svm
from madstream.training.papers.result_cache import digest, remembered, require, write_json
from madstream.training.papers.task import Task, task_of


class Runs:
    """The runs under `out`. Unless it `may_run`, whatever is not there raises Skipped."""

    def __init__(
        self, data: Path, out: Path, may_run: bool = True, announce: Callable[[str], object] = str
    ) -> None:
        self.data, self.out, self.may_run = data, out, may_run
        self._announce = announce
        self._read = cache(partial(read_corpus, data=data))
        self.corpus = cache(self._corpus)
        self.abusive_classes = cache(self._abusive_classes)
        self._digest = cache(self._corpus_digest)
        self._model = lru_cache(maxsize=1)(self._trained)  # a row's cells often share one

    def guesses(self, experiment: Experiment, texts: Sequence[str]) -> list[Guess]:
        def guess() -> list[Guess]:
            return self._model(experiment)(
                [*map(preprocess, texts)] if experiment.preprocess else texts
            )

        path = self.folder(experiment) / f"guesses-{digest(texts)}.json"
        stored = remembered(path, guess, self.may_run)
        return [Guess(s, tuple(map(tuple, spans)), words=words) for s, spans, _, words in stored]

    def cost(self, experiment: Experiment) -> dict[str, float]:
        def measure() -> dict[str, float]:
            return cost_of(experiment, self._task(experiment), self.encoder(experiment))

        path = self.folder(experiment) / f"cost-{best_device().type}.json"
        return dict(remembered(path, measure, self.may_run))

    def encoder(self, experiment: Experiment) -> str | None:
        """Return the name or the folder of the experiment's encoder, after any retraining."""
        if not (experiment.encoder and (stage := _retraining(experiment))):
            return experiment.encoder
        # Split as the experiment splits it, its own corpus keeps the same posts back.
        resplit = {name: experiment.resplit and name == experiment.corpus for name in stage.corpora}
        key = digest(
            experiment.encoder,
            _stamp(place_of(experiment.encoder)[0]),
            stage.identity(),
            [self._digest(*each) for each in resplit.items()],
        )
        folder = self.out / "encoders" / f"{Path(stage.corpora[0]).name}-{key}"
        if not folder.exists():
            require(self.may_run)
            self._announce(f"retraining {experiment.encoder} into {folder}")
            own = {name: self.corpus(name, again) for name, again in resplit.items()}
            retrain(experiment.encoder, self._unlabelled(own, stage), stage, folder)
        return str(folder)

    def tuned_encoder(self, experiment: Experiment) -> str:
        """Return a Hugging Face folder of the encoder as the experiment's task has left it."""
        folder = self.folder(experiment) / "encoder"
        if not folder.exists():
            require(self.may_run)
            tuned = self._network(experiment).network.encoder
            save_encoder(tuned, str(self.encoder(experiment)), folder)
        return str(folder)

    def folder(self, experiment: Experiment) -> Path:
        stage = _retraining(experiment)
        corpora = [experiment.corpus, experiment.transfer, *(stage.corpora if stage else ())]
        encoder = place_of(experiment.encoder)[0] if experiment.encoder else None
        files = [encoder, experiment.vectors, *self._lexicons(experiment)]
        key = digest(
            experiment.identity(),
            [self._digest(name, experiment.resplit) for name in corpora if name],
            [_stamp(file) for file in files if file],
        )
        return self.out / "models" / f"{experiment.method}-{Path(experiment.corpus).name}-{key}"

    def _corpus(self, name: str, resplit: bool) -> Corpus:
        corpus = self._read(name)
        return split_by_class(corpus.whole()) if resplit or not corpus.train else corpus

    def _abusive_classes(self, name: str, classes: Classes) -> set[str | None]:
        return {class_of(e, classes) for e in self._read(name).whole() if e.labels <= ABUSIVE}

    def _corpus_digest(self, name: str, resplit: bool) -> str:
        corpus = self.corpus(name, resplit)
        splits = corpus.train, corpus.dev, corpus.test
        return digest([[(e.text, class_of(e), e.spans, e.target) for e in s] for s in splits])

    def _task(self, experiment: Experiment) -> Task:
        return task_of(experiment, self.corpus(experiment.corpus, experiment.resplit))

    def _lexicons(self, experiment: Experiment) -> list[Path]:
        return [self.data / path.expanduser() for path in experiment.lexicons]

    def _unlabelled(self, own: dict[str, Corpus], stage: Retraining) -> list[str]:
        """Return the stage's texts, less those in the test split of any corpus at hand."""
        every = {name: self._read(name) for name in corpora_in(self.data)} | own
        examples = [
            e for each in own.values() for e in each.train + (each.dev if stage.dev else [])
        ]
        free = Texts(e for corpus in every.values() for e in corpus.test).others(examples)
        if not free:
            raise MadstreamError(f"{', '.join(own)} has only test posts: retrain on other text")
        return [example.text for example in free]

    def _trained(self, experiment: Experiment) -> Model:
        if experiment.method == "lexicon":
            train = self._task(experiment).train
            return Lexicon(self._lexicons(experiment), train, experiment.whole_words)
        if experiment.method == "svm":
            return Svm(self._task(experiment))
        return self._network(experiment).guess

    def _network(self, experiment: Experiment) -> NeuralModel:
        folder = self.folder(experiment)
        model = untrained(experiment, self._task(experiment), self.encoder(experiment), folder)
        weights, checkpoint = folder / "weights.safetensors", folder / "checkpoint.pt"
        if weights.exists():
            model.load_state_dict(load_file(weights))
            return model
        if experiment.transfer:
            stage = _retraining(experiment)
            first = {"corpus": experiment.transfer, "transfer": None, "retraining": stage}
            earlier = self._network(experiment.model_copy(update=first)).network
            model.network.encoder, model.network.token_head = earlier.encoder, earlier.token_head
        self._announce(f"training {folder}")
        write_json(folder / "experiment.json", json.loads(experiment.identity()), indent=2)
        model.learn(checkpoint)
        publish(weights, partial(save_file, model.state_dict()))
        checkpoint.unlink(missing_ok=True)
        return model


def _retraining(experiment: Experiment) -> Retraining | None:
    stage = experiment.retraining
    return stage and stage.model_copy(update={"corpora": stage.corpora or (experiment.corpus,)})


def _stamp(path: Path) -> list[tuple[int, int]]:
    """Return what changes when a file or a folder's files do; nothing for a model's name."""
    path = path.expanduser()
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    kept = (file.stat() for file in files if file.is_file() and file.suffix != ".pyc")
    return [(each.st_size, each.st_mtime_ns) for each in kept]
