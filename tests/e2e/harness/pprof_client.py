"""An HTTP client for the /debug/pprof/ routes of a tracer that runs with --listen."""

import http.client
import re
import socket
from typing import NamedTuple

from harness import pprof
from harness.waiting import TIMEOUT


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class PprofClient:
    def __init__(self, tracer):
        self.tracer = tracer
        self.url = re.search(r"serving (\S+)", tracer.stderr)[1]
        self.port = int(re.search(r":(\d+)/", self.url)[1])

    def start(self, page, body=None, method=None, **headers):
        """Sends a request. Returns a function that waits for its answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        path = page if page.startswith("/") else f"/debug/pprof/{page}"
        connection.request(method or ("POST" if body else "GET"), path, body, headers)

        def finish():
            response = connection.getresponse()
            answer = Response(response.status, response.headers, response.read())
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
        """A raw socket to the server, for requests that are malformed or incomplete."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=TIMEOUT)
        connection.sendall(first_bytes)
        return connection
