"""The tutorial's commands, run in order as a reader runs them."""

import csv
import json
import os
import re
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from madstream.models.moderator import Moderator
from madstream.ops.local.processes import free_port
from tests.support.processes import ROOT, Background, json_lines, madstream, shell, wait_for
from tests.support.texts import HARMLESS

pytestmark = pytest.mark.slow

TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")


def own_settings(home):
    """Keep the page's commands, which name no address, off the default ports and home."""
    kafka, triton, web = (str(free_port()) for _ in range(3))
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MADSTREAM_")}
    return inherited | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "MADSTREAM_HOME": str(home),
        "MADSTREAM_KAFKA_PORT": kafka,
        "MADSTREAM_BROKERS": f"127.0.0.1:{kafka}",
        "MADSTREAM_TRITON_PORT": triton,
        "MADSTREAM_TRITON": f"127.0.0.1:{triton}",
        "MADSTREAM_WEB_PORT": web,
    }


def review_page(environment, path="", body=None):
    url = f"http://127.0.0.1:{environment['MADSTREAM_WEB_PORT']}/review/posts{path}"
    with build_opener(ProxyHandler({})).open(url, body and json.dumps(body).encode(), 60) as reply:
        return json.load(reply)


def having(word, posts):
    return {post["text"] for post in posts if word in post["text"]}


def test_a_reader_sends_reviews_evaluates_refreshes_and_rolls_out(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S)
    environment = own_settings(tmp_path / "home")

    def run_next(command):
        assert command in blocks[0]
        return shell(blocks.pop(0), environment, tmp_path)

    def queue(search):
        return review_page(environment, f"?kind=flagged&search={search}")["posts"]

    start = ["sh", "-c", f"exec {blocks.pop(0)}"]
    with Background(tmp_path / "up.log", command=start, env=environment) as up:
        up.wait_for_output("\nready ", seconds=280)

        run_next("python")
        posts = list(csv.DictReader((tmp_path / "posts.csv").read_text().splitlines()))
        known, new = having("moron", posts), having("tourist", posts)
        assert known
        assert new

        labeled = json_lines(run_next("madstream send"))
        assert sorted(post["text"] for post in labeled) == sorted(post["text"] for post in posts)
        assert {post["text"] for post in labeled if post["flagged"]} == known

        post = wait_for(lambda: queue("moron"))[0]
        confirmed = {"label": post["label"], "spans": None, "revision": post["revision"]}
        review_page(environment, f"/{post['key']}/decision", confirmed)
        (review,) = json_lines(run_next("madstream tail posts.reviews"))
        assert (review["text"], review["label"]) == (post["text"], "offensive")

        figures = json.loads(run_next("madstream evaluate").stdout)["test.csv"]
        assert figures["flagged_f1"] < 0.9
        assert "tourist" in (tmp_path / "report.html").read_text("utf-8")

        assert b"published version 2" in run_next("madstream refresh").stdout
        # It keeps what it knew.
        refreshed = Moderator.load(tmp_path / "home/triton_repo/mad/2")
        insult, *harmless = refreshed.score(["you are an idiot", *HARMLESS])
        assert [span.text for span in insult.spans] == ["idiot"]
        assert not any(verdict.flagged for verdict in harmless)

        assert b"version 1 is live" in run_next("madstream model shadow").stdout
        # The reader waits a few seconds.
        compared = ["tail", "posts.shadow", "--from-beginning", "--count", 1]
        assert json_lines(madstream(*compared, env=environment))
        report = run_next("madstream model report").stdout
        assert re.match(rb"compared [1-9]\d* posts; the shadow failed on 0", report)

        assert b"version 2 is live" in run_next("madstream model promote").stdout
        wait_for(lambda: having("tourist", queue("tourist")) == new)
        assert {post["model"]["version"] for post in queue("tourist")} == {2}

        assert b"version 1 is live" in run_next("madstream model rollback").stdout
        assert up.stop() == 0
    assert blocks == []
