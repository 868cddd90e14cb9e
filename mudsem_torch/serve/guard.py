"""What is checked before a request reaches a route."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LONGEST_URL = 16_000  # bytes of query; room for the longest search in any script


class Guard:
    """Refuses oversized requests and, given `hosts`, those for any other name.

    A page from elsewhere can point its own name at 127.0.0.1, and then read what a local server answers.
    """

    def __init__(self, app: ASGIApp, hosts: frozenset[str] | None) -> None:
        self.app, self.hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app)(
            scope, receive, send
        )

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        try:
            host = urlsplit(f"//{headers.get('host', '')}").hostname
        except ValueError:
            host = None
        if self.hosts is not None and host not in self.hosts:
            return 403, f"this server answers only to the names {', '.join(sorted(self.hosts))}"
        if len(scope["query_string"]) > LONGEST_URL:
            return 414, f"the query is over {LONGEST_URL:,} bytes"
        if headers.get("content-length", "0") != "0" or "transfer-encoding" in headers:
            return 413, "this API is read-only, and takes no body"
        return None
