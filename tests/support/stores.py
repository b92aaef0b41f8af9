"""Feed a store and look at it, with no server."""

import itertools
from types import SimpleNamespace

from madstream.messages.jsontext import encode_json
from madstream.web.review.export import csv_pieces
from madstream.web.review.store import views
from madstream.web.review.store.intake import take_in
from madstream.web.review.store.search import Filters
from madstream.web.settings import WebSettings

NOW = 1_800_000_000
OFFSETS = itertools.count()


def feed(store, kind, values, time=NOW, key=None, headers=(), horizon=0, **chosen):
    shared = {"topic": f"posts.{kind}", "key": key, "headers": headers, "timestamp": 1000 * time}
    records = [
        SimpleNamespace(value=v, partition=0, offset=next(OFFSETS), **shared) for v in values
    ]
    store.add(take_in(records, WebSettings(**chosen), horizon))


def at(offset, partition=0):
    """A `source`."""
    return {"topic": "posts", "partition": partition, "offset": offset}


def deleted(identifier, source, time=None):
    fields = {"id": str(identifier), "author": None, "time": time, "source": source}
    return encode_json({"schema": 1} | fields)


def view(store, limit=500, **filters):
    return views.view(store, Filters(**filters), limit)


def ids(store, **filters):
    return [post["id"] for post in view(store, **filters)["posts"]]


def export(store):
    numbers = views.matching(store, Filters(state="all"))
    names = views.names(store)
    return csv_pieces(lambda: views.pages(store, numbers), names["label"] + names["category"])
