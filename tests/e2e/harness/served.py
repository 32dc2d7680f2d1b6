"""A client for the /debug/pprof/ of a tracer."""

import http.client
import re
import socket
from typing import NamedTuple

from harness import pprof
from harness.waiting import PATIENCE


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Served:
    def __init__(self, tracer):
        self.tracer = tracer
        self.url = re.search(r"serving (\S+)", tracer.stderr)[1]
        self.port = int(re.search(r":(\d+)/", self.url)[1])

    def start(self, page, body=None, method=None, **headers):
        """Sends a request. Returns a function that waits for its answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        path = page if page.startswith("/") else f"/debug/pprof/{page}"
        connection.request(method or ("POST" if body else "GET"), path, body, headers)

        def finish():
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
            connection.close()
            return answer

        return finish

    def get(self, page, **options):
        return self.start(page, **options)()

    def profile(self, page="heap"):
        answer = self.get(page)
        assert answer.status == 200, answer.body
        return pprof.Profile(answer.body)

    def connect(self, first_bytes=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        connection.sendall(first_bytes)
        return connection
