import json
import time
from http.client import HTTPConnection
from typing import Any

from madstream.messages.settings import LOOPBACK


class Client(HTTPConnection):
    """One connection that is kept open, as a browser's or a platform's is."""

    def __init__(self, port: int) -> None:
        super().__init__(LOOPBACK, port)

    def timed(self, path: str, document: Any = None) -> tuple[Any, float]:
        """Return the answer, and the milliseconds until its last byte."""
        body = None if document is None else json.dumps(document).encode()
        started = time.perf_counter()
        self.request("POST" if body else "GET", path, body)
        response = self.getresponse()
        answer = response.read()
        milliseconds = 1000 * (time.perf_counter() - started)
        if response.status != 200:
            raise SystemExit(f"{path} gave {response.status}: {answer.decode()}")
        return json.loads(answer), milliseconds
