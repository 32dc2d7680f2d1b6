"""Reads the Markdown report with GitHub's renderer, and the JUnit report with junitparser."""

import subprocess
import xml.etree.ElementTree as xml
from typing import NamedTuple

import junitparser

EXTENSIONS = ["table", "strikethrough", "autolink", "tasklist", "footnotes"]
OWN_TAGS = set("body h2 h3 p table thead tbody tr th td strong code pre ul li".split())
OWN_TAGS |= {"details", "summary"}


def text_of(element):
    return "".join(element.itertext())


class Markdown:
    """Raw HTML is let through, so a name that became markup of any kind shows as a foreign tag."""

    def __init__(self, path):
        path.read_text(encoding="utf-8")
        command = ["cmark-gfm", "--unsafe", *(f for name in EXTENSIONS for f in ("-e", name)), path]
        html = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        self.body = xml.fromstring(f"<body>{html}</body>".replace("\uffff", "?"))
        assert {element.tag for element in self.body.iter()} <= OWN_TAGS
        assert self.body[0].tag == "h2"
        self.verdict = text_of(self.body[0])
        self.text = text_of(self.body)

    def rows(self, last_heading):
        """The cells of the table whose last column has this heading; none if it is missing."""
        for table in self.body.iter("table"):
            heading, *rows = ([text_of(cell) for cell in row] for row in table.iter("tr"))
            if heading[-1] == last_heading:
                return rows
        return []

    def section(self, start):
        """The text of what follows the first subheading that starts so."""
        pairs = zip(self.body, self.body[1:])
        return next(text_of(b) for a, b in pairs if a.tag == "h3" and text_of(a).startswith(start))


class Case(NamedTuple):
    result: str  # "failure", "skipped" or "passed"
    message: str | None
    text: str


def junit_cases(path):
    """The cases by their names, which must differ. The suite's counts must agree with them."""
    [suite] = junitparser.JUnitXml.fromfile(str(path))
    cases = {}
    for case in suite:
        assert case.name not in cases
        if case.result:
            [result] = case.result
            cases[case.name] = Case(type(result).__name__.lower(), result.message, result.text)
        else:
            cases[case.name] = Case("passed", None, case.system_out)
    results = [case.result for case in cases.values()]
    counts = len(results), results.count("failure"), results.count("skipped"), 0
    assert (suite.tests, suite.failures, suite.skipped, suite.errors) == counts
    return cases


def results_of(cases):
    return {name: case.result for name, case in cases.items()}
