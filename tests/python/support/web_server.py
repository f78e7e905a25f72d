"""A web server on this machine that serves ranges or relays to S3, and fails when it is told to."""

import contextlib
import hashlib
import http.client
import http.server
import re
import threading
from typing import NamedTuple

import pytest

import mxnet as mx
from s3_server import isolate


class Seen(NamedTuple):
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes
    port: int  # The client's, which tells connections apart.


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, self.headers, self.body, self.client_address[1])
        self.server.seen.append(seen)
        action = self.server.script.pop(0) if self.server.script else None
        (action or self.server.usual)(self)

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def handle(self):
        with contextlib.suppress(OSError):  # Clients hang up on purpose.
            super().handle()

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=None, cut_at=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.server.bytes_sent += len(body[:cut_at])
        self.wfile.write(body[:cut_at])
        self.close_connection = cut_at is not None


def serve(ranges=True, cut_at=None, tagged=True, longest=None, says_size=True):
    """An action that sends `server.content`, or the range of it that was asked for."""

    def action(handler):
        content = handler.server.content
        headers = {"ETag": f'"{hashlib.md5(content[:100]).hexdigest()}"'} if tagged else {}
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers.get("Range", ""))
        if not (ranges and asked):
            if not says_size:
                return handler.reply(200, content, {"Content-Length": None}, len(content))
            return handler.reply(200, content, headers, cut_at)
        first = int(asked[1])
        if first >= len(content):
            return handler.reply(416)
        part = content[first : int(asked[2]) + 1][:longest]
        size = len(content) if says_size else "*"
        headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{size}"
        return handler.reply(206, part, headers, cut_at)

    return action


def reply(status, body=b"", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda handler: handler.reply(status, body, named)


def hang_up(handler):
    handler.close_connection = True


def stall(handler):
    handler.server.is_over.wait(60)
    hang_up(handler)


def relay(endpoint):
    """An action that passes the request on to another server on this machine."""

    def action(handler):
        with contextlib.closing(http.client.HTTPConnection(endpoint.split("//")[1])) as other:
            headers = {name: value for name, value in handler.headers.items() if name != "Expect"}
            other.request(handler.command, handler.path, handler.body, headers)
            response = other.getresponse()
            kept = {name: response.getheader(name) for name in ("ETag", "Content-Range")}
            handler.reply(response.status, response.read(), kept)

    return action


@contextlib.contextmanager
def running(tls=None):
    """Each request takes the next action of `script`; after those, or for a None, `usual`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.content, server.script, server.usual = b"", [], serve()
        server.seen, server.bytes_sent = [], 0
        server.is_over = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.is_over.set()
            server.shutdown()


@pytest.fixture
def web(monkeypatch):
    isolate(monkeypatch)
    with running() as server, mx.config.override(MXNET_REMOTE_RETRIES=2):
        yield server
