"""One encoder of a version with its tokenizer and screen: posts in, their windows' scores out."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from math import exp

from madstream.models.engines.interface import Engine, Probabilities, batch_by_length
from madstream.models.engines.screen import Screen, suspicion
from madstream.models.text.windows import TokenizedPost, Window
from madstream.models.version import Version

# The share of the threshold of passages at which the screen has the encoder read one.
_DOUBTFUL_PASSAGE = 0.2
_MOST_CHANCES = 3  # with more, a clear window would count for less than a clear sentence


@dataclass(slots=True)
class Reading:
    """A window, which gets either the screen's guess or a row in a batch of the engine's."""

    window: Window
    guess: list[float] | None = None
    batch: Future[tuple[Probabilities, Probabilities]] = field(init=False)
    row: int = field(init=False)

    def probabilities(self) -> list[float]:
        """Waits for the engine."""
        return self.guess or self.batch.result()[0][self.row].tolist()


@dataclass(slots=True)
class ReadPost:
    """A post as one encoder reads it. `rows` has each reading's probabilities, once settled."""

    reader: "Reader"
    tokenized: TokenizedPost
    shift: float
    is_its_part: Callable[[str], bool] | None = None  # if another encoder reads all of the post
    readings: list[Reading] = field(init=False)
    rows: list[list[float]] = field(init=False)

    def __post_init__(self) -> None:
        self.readings = self.to_read(self.tokenized.windows)

    def to_read(self, windows: list[Window]) -> list[Reading]:
        """A few foreign words in a long post must not have all of it read twice."""
        if self.is_its_part and len(self.tokenized.windows) > 1:
            windows = [one for one in windows if self.is_its_part(self.tokenized.text_of(one))]
        return list(map(Reading, windows))

    def calibrated(self, reading: Reading, chances: int = 1) -> list[float]:
        """The highest of several windows' scores overstates, so their odds are divided."""
        row, heads = reading.probabilities(), self.reader.heads
        if not self.shift and chances == 1:
            return row
        labels, odds = len(heads.labels), exp(self.shift) / chances
        total = row[0] + odds * (1 - row[0])
        row = [row[0] / total, *(odds * p / total for p in row[1:labels]), *row[labels:]]
        for at in heads.harm_columns:
            row[at] /= row[at] + chances * (1 - row[at])
        return row


class Reader:
    def __init__(self, version: Version, engine: Engine, screen: Screen | None = None) -> None:
        self.engine, self.tokenizer = engine, version.tokenizer()
        self.heads, self.thresholds = version.manifest.heads, version.manifest.thresholds
        self._screen, self._shifts = screen, version.manifest.shifts

    def open(
        self, tokenized: TokenizedPost, language: str, is_its_part: Callable[[str], bool] | None
    ) -> ReadPost:
        return ReadPost(self, tokenized, self._shifts.get(language, 0), is_its_part)

    def doubtful(self, posts: Iterable[ReadPost]) -> list[Reading]:
        """Settle the plainly harmless windows, and return the others."""
        limit = min(self.thresholds.screen, self.thresholds.post)
        # A guess must stay under the limit once it is shifted.
        pairs = [(one, limit / exp(max(p.shift, 0))) for p in posts for one in p.readings]
        return self._screened([one for one, _ in pairs], [at for _, at in pairs])

    def start(self, readings: Iterable[Reading], pool: Executor) -> None:
        """Start the engine on each batch of windows as it fills. This does not wait for it."""
        windows = ((reading, reading.window.ids) for reading in readings)
        for batch, ids in batch_by_length(windows, self.engine.token_budget, self.engine.width):
            running = pool.submit(self.engine.run, ids)
            for row, reading in enumerate(batch):
                reading.batch, reading.row = running, row

    def settle(self, posts: Sequence[ReadPost], pool: Executor) -> None:
        """Wait for the windows, then read a long post that is no abuse sentence by sentence.

        Harmless text around a sentence lowers its score. So that many sentences do not add up to a
        false flag, one counts only if it is clear by itself.
        """
        least = self.thresholds.passage
        passages: list[tuple[ReadPost, Reading]] = []
        for post in posts:
            chances = min(len(post.tokenized.windows), _MOST_CHANCES) if least else 1
            post.rows = [post.calibrated(reading, chances) for reading in post.readings]
            if least and 1 - min(post.rows, default=[1.0])[0] < self.thresholds.post:
                sentences = self.tokenizer.passages(post.tokenized)
                passages += ((post, reading) for reading in post.to_read(sentences))
        if not (least and passages):
            return
        readings = [reading for _, reading in passages]
        self.start(self._screened(readings, [_DOUBTFUL_PASSAGE * least] * len(readings)), pool)
        for post, reading in passages:
            if not reading.guess:
                row = post.calibrated(reading)
                if max([1 - row[0], *(row[at] for at in self.heads.harm_columns)]) >= least:
                    post.readings.append(reading)
                    post.rows.append(row)

    def _screened(self, readings: list[Reading], limits: list[float]) -> list[Reading]:
        if self._screen:
            for numbers, guesses in self._screen.read([one.window.ids for one in readings]):
                found = zip(
                    numbers, suspicion(guesses, self.heads).tolist(), guesses.tolist(), strict=True
                )
                for number, chance, guess in found:
                    if chance < limits[number]:
                        readings[number].guess = guess
        return [reading for reading in readings if not reading.guess]
