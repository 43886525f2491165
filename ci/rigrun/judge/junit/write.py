"""JUnit from results that were not JUnit: jobs, and test runners that only print text."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from lxml import etree
from msgspec import Struct

from rigrun.results import Status

Element: TypeAlias = etree._Element

RESULT_TAGS = {"errored": "error", "failed": "failure", "skipped": "skipped"}  # worst first
_NOT_XML = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Case(Struct, frozen=True):
    name: str
    classname: str = ""
    status: Status = "passed"
    message: str = ""
    output: str = ""
    seconds: float = 0.0
    kind: str = ""  # the `type` of its failure or error
    flaky: bool = False
    properties: dict[str, str] = {}


def xml_text(text: str) -> str:
    """Without colour codes, and without the characters that XML cannot hold even escaped."""
    return text if text.isprintable() else _NOT_XML.sub("", text)


def add_properties(element: Element, properties: dict[str, str]) -> None:
    holder = element.find("properties")
    if holder is None:
        element.insert(0, holder := element.makeelement("properties"))
    for name, value in properties.items():
        etree.SubElement(holder, "property", name=xml_text(name), value=xml_text(value))


def suite_element(name: str, cases: Iterable[Case]) -> Element:
    suite = etree.Element("testsuite", name=xml_text(name))
    suite.extend(map(_case_element, cases))
    return suite


def _case_element(case: Case) -> Element:
    if case.status == "passed" and not (case.flaky or case.output or case.properties):  # there may be 100,000
        names = {"name": xml_text(case.name), "classname": xml_text(case.classname)}
        return etree.Element("testcase", names, time=f"{case.seconds:.3f}")
    from junitparser import Error, Failure, Properties, Property, Skipped, xunit2

    test = xunit2.TestCase(xml_text(case.name), xml_text(case.classname), round(case.seconds, 3))
    if case.properties:
        properties = Properties()
        for name, value in case.properties.items():
            properties.add_property(Property(xml_text(name), xml_text(value)))
        test.append(properties)
    if case.status != "passed" or case.flaky:
        kind = {"errored": Error, "failed": Failure, "skipped": Skipped}.get(case.status, xunit2.FlakyFailure)
        result = kind(xml_text(case.message), xml_text(case.kind))
        result.text = xml_text(case.output)
        test.append(result)
    elif case.output:
        test.system_out = xml_text(case.output)
    return etree.fromstring(test.tostring(), etree.XMLParser(huge_tree=True))
