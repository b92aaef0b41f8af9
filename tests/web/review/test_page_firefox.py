"""The review page's main path in Debian's Firefox, which Playwright cannot drive."""

import json
import socket

import pytest

from madstream.ops.local.processes import free_port, is_listening
from tests.support.processes import Background, needs_program, wait_for

ENTER, TAB, LEFT = "\ue007", "\ue004", "\ue012"


class Firefox:
    """Speaks Marionette, in which each message is its length, a colon and JSON."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._read()
        self.do("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def do(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result.get("value")

    def run(self, script, *arguments):
        return self.do("ExecuteScript", script=script, args=arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
        return self.run(script, selector)

    def press(self, keys):
        for key in keys:
            wait_for(lambda: not self.texts("[aria-busy=true]"))
            strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
            self.do("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def shows(self, selector, *texts):
        wait_for(lambda: self.texts(selector) == list(texts), 30)


@pytest.fixture
def firefox(tmp_path):
    port = free_port()
    (tmp_path / "user.js").write_text(
        f'user_pref("marionette.port", {port});\nuser_pref("network.dns.disabled", true);\n'
    )
    options = ["--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with Background(tmp_path / "firefox.log", *options, command=[needs_program("firefox-esr")]):
        wait_for(lambda: is_listening(port))
        with socket.create_connection(("127.0.0.1", port), 60) as connection:
            yield Firefox(connection)


def test_a_post_is_found_reviewed_undone_and_corrected(site, firefox):
    text = "🙂 firefox, you are an idiot"
    site.pipeline.send([json.dumps({"id": "firefox", "text": text, "author": "fox"}).encode()])
    firefox.do("Navigate", url=site.url)
    firefox.run("document.getElementById('reviewer').focus()")
    firefox.press(f"Zoë{TAB}/author:fox{ENTER}")
    firefox.shows("#post .text", text)
    firefox.press("c")
    firefox.shows("#posts li")
    firefox.press("u")
    firefox.shows("#post mark", "idiot")
    firefox.press(f"e{LEFT} 3")
    firefox.shows("#status", "Post \u2068firefox\u2069 saved as hate.")
    reviews = site.reviews_of("firefox")
    assert [(one.reviewer, one.label) for one in reviews] == [
        ("Zoë", label) for label in ("offensive", None, "hate")
    ]
    assert [text[start:end] for start, end in reviews[-1].ranges()] == ["an idiot"]
