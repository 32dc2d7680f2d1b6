"""One run on a target that grows: its summary, its JSON report and its pprof file."""

import json
from collections import Counter

MEBIBYTE = 1 << 20


class GrowthRun:
    """The tracer must write its JSON report to `report`."""

    def __init__(self, tracer, report):
        self.profile = tracer.profile()
        self.stderr = tracer.stderr
        self.report = json.loads(report.read_text())
        self.growth = self.report["processes"][0]["growth"]
        self.total = self.report["totals"].get("resident_space")
        lines = self.stderr.splitlines()
        [self.lead] = [after for line, after in zip(lines, lines[1:]) if "Profiled " in line]

    def resident_by_leaf(self):
        sums = Counter()
        for sample in self.profile.samples:
            sums[sample.functions[0]] += sample.values["resident_space"]
        return +sums

    def resident_through(self, function):
        return sum(sample.values["resident_space"] for sample in self.profile.through(function))
