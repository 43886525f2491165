"""JUnit from results that were not JUnit: jobs, and test runners that only print text."""

import re
from collections.abc import Iterable
from pathlib import Path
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
    for case in cases:
        attributes = {"name": xml_text(case.name), "classname": xml_text(case.classname), "time": f"{case.seconds:.3f}"}
        element = etree.SubElement(suite, "testcase", attributes)
        if case.properties:
            add_properties(element, case.properties)
        if case.status != "passed" or case.flaky:
            result = etree.SubElement(element, RESULT_TAGS.get(case.status, "flakyFailure"))
            result.attrib.update({"message": xml_text(case.message), "type": xml_text(case.kind)})
            result.text = xml_text(case.output)
        elif case.output:
            etree.SubElement(element, "system-out").text = xml_text(case.output)
    return suite


def write_cases(path: Path, suite_name: str, cases: Iterable[Case]) -> None:
    from .read import settle

    suite = settle(suite_element(suite_name, cases))  # which fills in the header
    path.write_bytes(etree.tostring(suite.element, encoding="utf-8", xml_declaration=True))
