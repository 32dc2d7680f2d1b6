"""A run of cmemprof-attach that launches its command."""

import json
import re
import subprocess

from harness.tracer import Tracer
from harness.waiting import LineReader


class Launch(Tracer):
    """Writes heap.pb.gz and heap.json in `directory`. send() writes to the command's stdin, and
    `lines` reads its stdout."""

    def __init__(self, options, command, directory, **popen_options):
        outputs = ["-o", directory / "heap.pb.gz", "-o", directory / "heap.json"]
        defaults = dict(cwd=directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        arguments = [*outputs, *options, "--", *command]
        super().__init__(arguments, directory / "heap.pb.gz", **(defaults | popen_options))
        self.lines = LineReader(self.process.stdout)

    def send(self, line="go"):
        self.process.stdin.write(f"{line}\n".encode())

    def command_pid(self):
        self.wait_until_armed()
        return int(re.search(r"profiling (\d+)", self.stderr)[1])

    def report(self):
        return json.loads(self.output.with_name("heap.json").read_text())
