import json
import os
import pty
import select
import subprocess
from contextlib import suppress

from madstream.ops.local.processes import MADSTREAM, free_port
from tests.support.processes import error_line, json_lines, madstream
from tests.support.texts import mixed_posts


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*MADSTREAM, *arguments], stdout=theirs, env=os.environ | {"NO_COLOR": ""}, check=True
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    return shown.decode()


def test_score_gives_the_apis_verdicts_in_input_order(moderator):
    texts = mixed_posts(300)
    lines = json_lines(madstream("score", input="\n".join(texts).encode()))
    assert [(line["id"], line["text"]) for line in lines] == [
        (str(n), t) for n, t in enumerate(texts, 1)
    ]
    assert all(
        verdict.model_dump().items() <= line.items()
        for verdict, line in zip(moderator.score(texts), lines, strict=True)
    )


def test_score_takes_columns_by_name_and_another_encoding(tmp_path):
    file = tmp_path / "posts.csv"
    file.write_text("key;body;by\n007;café idiot;u1\n", "utf-16")
    options = ["--text-column", "body", "--id-column", "key"]
    assert "--encoding" in error_line(madstream("score", file, *options))
    (line,) = json_lines(madstream("score", file, *options, "--encoding", "utf-16"))
    assert (line["id"], line["text"], line["extra"]) == ("007", "café idiot", {"by": "u1"})


def test_score_reports_a_bad_row_and_scores_the_rest():
    result = madstream("score", "-", input=b'{"text": "a"}\n{"text": 1}\n{"text": ""}\n')
    assert result.returncode == 1
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["1", "3"]
    assert b"line 2: the text is not a string" in result.stderr


def test_score_answers_each_line_of_a_live_pipe():
    with subprocess.Popen(
        [*MADSTREAM, "score", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as score:
        for written in (["hello"], ["one", "two", ""], ["you idiot"]):
            score.stdin.write("".join(f"{line}\n" for line in written).encode())
            for text in filter(None, written):
                assert select.select([score.stdout], [], [], 30)[0]
                assert json.loads(score.stdout.readline())["text"] == text


def test_score_ends_quietly_when_its_reader_does(tmp_path):
    (tmp_path / "posts.txt").write_text("hello\n" * 2000)
    command = [*MADSTREAM, "score", tmp_path / "posts.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as score:
        score.stdout.readline()
        score.stdout.close()
        assert score.stderr.read() == b""


def test_a_terminal_shows_spans_highlighted_and_obeys_no_post():
    text = "\x1b]0;owned\x07\x9b2J\u202e you are an idiot"
    shown = on_a_terminal("score", "--text", text)
    assert "\x1b[1;37;41midiot\x1b[0m" in shown
    assert r"\x1b]0;" in shown
    as_json = on_a_terminal("score", "--text", text, "--json")
    assert json.loads(as_json)["text"] == text
    assert not any(raw in shown + as_json for raw in ["\x1b]", "\x07", "\x9b", "\u202e"])


def test_what_is_missing_gets_one_line(tmp_path):
    assert "absent.csv" in error_line(madstream("score", tmp_path / "absent.csv"))
    assert "version.json is missing" in error_line(
        madstream("score", "--text", "a", "--model", tmp_path)
    )
    assert "not a model repository" in error_line(
        madstream("triton", "--repo", tmp_path, "--triton-port", free_port())
    )
    assert "no Kafka broker" in error_line(
        madstream("tail", "--brokers", f"127.0.0.1:{free_port()}", "--kafka-timeout-seconds", 1)
    )
