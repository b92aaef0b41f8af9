"""Who may ask what: the Host and Origin of a request, and its token's rights."""

import hashlib
import re
from typing import Literal

from aiohttp import web

from madstream.messages.text import encode_text
from madstream.web.replies import Refusal
from madstream.web.settings import PageSettings, ip_address, is_loopback, read_tokens

Right = Literal["score", "review"]

_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::[0-9]{1,5})?")


class Access:
    """With no token set, whoever reaches the port over loopback has both rights.

    Tokens travel in headers and never in cookies, so a browser adds none to another site's request.
    """

    def __init__(self, settings: PageSettings) -> None:
        self._needs_tokens = settings.has_tokens
        self._names = {settings.web_host.lower(), *(settings.web_names or "").split(",")}
        given = {"score": settings.score_tokens, "review": settings.review_tokens}
        self._holders = {
            right: {_digest(token): name for token, name in read_tokens(tokens).items()}
            for right, tokens in given.items()
        }

    def check_site(self, request: web.Request) -> None:
        """Refuse what another site's page sends, even through a name that it points at us."""
        host = request.headers.get("Host", "").lower()
        match = _HOST.fullmatch(host)
        if not (match and self._is_ours(match["v6"] or match["name"])):
            raise Refusal(403, "this server does not go by that Host: add it to --web-names")
        origin = request.headers.get("Origin")
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
        if origin not in (None, f"http://{host}", f"https://{host}") or (
            is_foreign and not (is_link and request.path in ("/", "/docs"))
        ):
            raise Refusal(403, "another site's page may not call this server")

    def _is_ours(self, name: str) -> bool:
        # Only a name can be rebound, so any address will do where tokens guard the posts.
        is_address = ip_address(name) is not None
        return is_loopback(name) or (self._needs_tokens and (is_address or name in self._names))

    def require(self, right: Right, token: str | None) -> str | None:
        """Raise unless `token` has the right. Return its holder's name, if it has one."""
        if not self._needs_tokens:
            return None
        digest = _digest(token or "")
        if digest in self._holders[right]:
            return self._holders[right][digest]
        if any(digest in holders for holders in self._holders.values()):
            raise Refusal(403, f"this token may not {right}: use one of --{right}-tokens")
        raise Refusal(401, f"send one of --{right}-tokens as `Authorization: Bearer TOKEN`")


def bearer_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _digest(token: str) -> bytes:
    """Digests are compared, so that the time taken tells nothing of a token."""
    return hashlib.sha256(encode_text(token)).digest()
