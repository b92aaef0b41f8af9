"""Fill a store as the page does, and time every kind of view of it over HTTP."""

import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

from benchmarks.result import peak_megabytes
from benchmarks.web.client import Client
from madstream.messages.chunks import chunks
from madstream.messages.decision import Decision
from madstream.messages.event import Event
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import labeled_post
from madstream.messages.review import Review
from madstream.messages.settings import LOOPBACK
from madstream.messages.verdict import MODEL_NAME, ModelId
from madstream.models import Moderator
from madstream.ops.local.processes import MADSTREAM, free_port, is_listening, running
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, LABELS, TARGETS
from madstream.web.review.store.database import Store
from madstream.web.review.store.intake import FLAGGED, POSTS, Intake, take_in
from madstream.web.settings import WebSettings

_MOST_MILLISECONDS = 200
_DISTINCT_TEXTS = 20_000
_REVIEW_EVERY = 10
_WEEK = 7 * 86_400
_RANDOM_VIEWS = 600


def fill(path: Path, texts: list[str], count: int) -> None:
    """Add `count` flagged posts of two versions over a week, with a decision on every tenth."""
    texts = texts[:_DISTINCT_TEXTS]
    scored = [
        one for one in zip(texts, Moderator.load().score(texts), strict=True) if one[1].flagged
    ]
    settings, now, spent = WebSettings(), time.time(), 0.0

    def records() -> Iterator[SimpleNamespace]:
        for number in range(count):
            text, verdict = scored[number % len(scored)]
            verdict.model = ModelId(name=MODEL_NAME, version=1 + 2 * number // count)
            when = now - _WEEK * (1 - number / count)
            post = Event(str(number), text, {"author": f"u{number % 50_000}"})
            values = {
                settings.flagged_topic: encode_json(
                    labeled_post(post, Decision.of(verdict, "review", [], ""))
                )
            }
            if number % _REVIEW_EVERY == 0:
                values[settings.reviews_topic] = Review(
                    id=post.id,
                    text=text,
                    label=LABELS[number % 3],
                    reviewer="benchmark",
                    time=datetime.fromtimestamp(when, UTC),
                ).encode()
            for topic, value in values.items():
                yield SimpleNamespace(
                    headers=[], topic=topic, value=value, offset=number, timestamp=1000 * when
                )

    with Store(path) as store:
        for batch in chunks(records(), lambda _: 0, most_items=1000):
            started = time.perf_counter()
            store.add(take_in(batch, settings, 0))
            spent += time.perf_counter() - started
        minutes = range(int(now - _WEEK) // 60, int(now) // 60)
        store.add(Intake(traffic=Counter(product(minutes, (POSTS, FLAGGED)))))
    print(f"stored {count:,} posts of {len(scored):,} texts at {count / spent:,.0f} a second")


def _views(common: list[str]) -> Iterator[tuple[str, dict[str, object]]]:
    for state in ("open", "reviewed", "all"):
        yield "No filter", {"state": state}
        yield "No filter, 500 posts", {"state": state, "limit": 500}
    choices: dict[str, list[object]] = {
        "label": [None, *LABELS],
        "category": [None, *ABUSE_CATEGORIES],
        "target": [None, *TARGETS],
        "version": [None, 1, 2],
    }
    mixes = [
        {name: value for name, value in zip(choices, values, strict=True) if value}
        for values in product(*choices.values())
    ]
    yield from (("Every mix of filters", mix) for mix in mixes)
    for search in [*common, "author:u17", "999", "nosuchword"]:
        yield "A word, an id or an author", {"search": search, "state": "all"}
    chance = random.Random(0)
    for _ in range(_RANDOM_VIEWS):
        words = " ".join(chance.sample(common, chance.randint(1, 6)))
        mix = chance.choice([{}, chance.choice(mixes)])
        yield "1 to 6 of the commonest words, with filters or none", mix | {"search": words}
    for _ in range(_RANDOM_VIEWS // 10):
        yield "Two of them as a phrase", {"search": '"{} {}"'.format(*chance.sample(common, 2))}
    for word in common:
        yield "Their first letters and a star", {"search": word[:3] + "*"}


def measure(store: Path, scratch: Path) -> bool:
    port, nowhere = free_port(), f"{LOOPBACK}:{free_port()}"
    command = [*MADSTREAM, "web", f"--web-port={port}"]
    command += [f"--web-store={store}", f"--brokers={nowhere}", f"--triton={nowhere}"]
    times: dict[str, list[float]] = {}
    with running("the review page", command, scratch / "web.log") as server:
        server.wait_until(lambda: is_listening(port))
        client = Client(port)
        first, _ = client.timed("/review/posts?state=reviewed&limit=500")
        words = Counter(word for post in first["posts"] for word in post["text"].lower().split())
        common = [word for word, _ in words.most_common(20)]
        paths = [(kind, f"/review/posts?{urlencode(query)}") for kind, query in _views(common)]
        paths += [("One post", f"/review/posts/{post['key']}") for post in first["posts"][:20]]
        paths += [("The overview", f"/review/overview?minutes={n}") for n in (60, 1440, 10_080)]
        for kind, path in paths:
            times.setdefault(kind, []).append(client.timed(path)[1])
        megabytes = peak_megabytes(server.process.pid)
    size = store.stat().st_size / 2**20
    print(f"{first['counts']}; a file of {size:,.0f} MB; a peak of {megabytes:.0f} MB of memory\n")
    print("| View | Requests | Median, ms | Slowest, ms |\n| --- | --- | --- | --- |")
    for kind, each in times.items():
        print(f"| {kind} | {len(each)} | {statistics.median(each):.0f} | {max(each):.0f} |")
    return max(map(max, times.values())) < _MOST_MILLISECONDS
