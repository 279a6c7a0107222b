"""A replay's results as JUnit XML."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from covfuzz.report.terminal import printable
from covfuzz.target import Outcome


class Case(NamedTuple):
    file: str
    outcome: Outcome
    excuse: str
    """Why its outcome does not count, if it does not."""

    @property
    def fails(self) -> bool:
        return not (self.outcome.passes or self.excuse)


def junit_xml(target: str, cases: Sequence[Case]) -> bytes:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=f"covfuzz {target}", tests=str(len(cases)))
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=target, name=printable(case.file))
        outcome = case.outcome
        if case.excuse:
            ElementTree.SubElement(element, "skipped", message=printable(case.excuse))
        elif case.fails:
            tag = "failure" if outcome.finding else "error"
            problem = ElementTree.SubElement(
                element, tag, type=outcome.label, message=printable(outcome.summary)
            )
            problem.text = printable(outcome.finding.details if outcome.finding else outcome.message)
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(suites)
    content: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return content
