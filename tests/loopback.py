"""Servers that a test writes itself: plain ones, and admission webhooks."""

import json
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import program


class Asked(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


@contextmanager
def serving(answer, tls=None):
    """A server on loopback. `answer` takes an `Asked`, and gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(Asked(self.command, self.path, dict(self.headers), sent))
            self.send_response(status)
            for header in (*headers, ("Content-Length", len(body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

        def log_message(self, *words):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *words):
            pass  # a client that gave up

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@cache
def self_signed():
    """A key and its certificate, for loopback."""
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -out - -subj /CN=test -addext"
    return subprocess.check_output([program("openssl"), *words.split(), "subjectAltName=IP:127.0.0.1"])


@contextmanager
def webhook(folder, review):
    """An admission webhook over TLS. `review` takes an object, and gives the fields of the response."""
    certificate = folder / "hook.pem"
    certificate.write_bytes(self_signed())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)

    def answer(asked):
        sent = json.loads(asked.body)
        response = {"uid": sent["request"]["uid"], "allowed": True, **review(sent["request"]["object"])}
        body = {"apiVersion": sent["apiVersion"], "kind": sent["kind"], "response": response}
        return 200, [("Content-Type", "application/json")], json.dumps(body).encode()

    with serving(answer, tls) as url:
        yield {"url": f"{url}/token-in-the-path", "caBundle": b64encode(certificate.read_bytes()).decode()}


def denial(message):
    return {"allowed": False, "status": {"message": message}}
