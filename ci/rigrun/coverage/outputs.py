"""coverage.xml (Cobertura), coverage.html and the gate's junit.xml."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from jinja2 import Template
from lxml import etree

from rigrun import __version__
from rigrun.judge.junit import Case, write_cases
from rigrun.judge.junit.outcomes import OWN
from rigrun.judge.junit.write import xml_text

from .data import Lines
from .gate import Share, Verdict

XML, HTML, JUNIT = "coverage.xml", "coverage.html", "junit.xml"


def has_foreign_report(out: Path) -> bool:
    if not (out / XML).is_file():
        return False
    with (out / XML).open("rb") as file:
        return b' version="rigrun ' not in file.read(1000)


def clear(out: Path) -> None:
    """An earlier verdict must not outlive an attempt that gives none."""
    out.mkdir(parents=True, exist_ok=True)
    for name in (JUNIT, XML, HTML):
        (out / name).unlink(missing_ok=True)


def write_verdict(verdict: Verdict, suite: str, out: Path) -> None:
    text = "\n".join([verdict.message, *verdict.lines])
    properties = {name: str(value) for name, value in verdict.metrics.items()}
    kind = OWN + (verdict.reason or verdict.status)
    case = Case("coverage", suite, verdict.status, verdict.message, text, kind=kind, properties=properties)
    write_cases(out / JUNIT, suite, [case])


def write_reports(lines: Lines, repository: Path, out: Path) -> None:
    (out / XML).write_bytes(_cobertura(lines))
    (out / HTML).write_text(_page(lines, repository), encoding="utf-8", errors="replace")


def _page(lines: Lines, repository: Path) -> str:
    def numbered(path: str) -> Iterator[tuple[int, str]]:
        for number, line in enumerate((repository / path).read_bytes().splitlines(), 1):
            yield number, line.decode(errors="replace")

    files = [(path, Share([hits]), hits, numbered(path)) for path, hits in lines.items() if hits]
    files.sort(key=lambda file: file[1].ran - file[1].lines)
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True)
    return str(template.render(total=Share(lines.values()), files=files))


def _cobertura(lines: Lines) -> bytes:
    folders = defaultdict(list)
    for path in lines:
        folders[str(PurePath(path).parent)].append(path)
    total = Share(lines.values())
    totals = {"lines-covered": total.ran, "lines-valid": total.lines, "branches-covered": 0, "branches-valid": 0}
    totals["timestamp"] = int(time.time())
    root = etree.Element("coverage", _rates(lines.values()) | {name: str(value) for name, value in totals.items()})
    root.set("version", f"rigrun {__version__}")
    etree.SubElement(etree.SubElement(root, "sources"), "source").text = "."
    packages = etree.SubElement(root, "packages")
    for folder, paths in folders.items():
        package = etree.SubElement(packages, "package", _rates(map(lines.__getitem__, paths)), name=xml_text(folder))
        classes = etree.SubElement(package, "classes")
        for path in paths:
            file = etree.SubElement(
                classes, "class", _rates([lines[path]]), name=xml_text(path), filename=xml_text(path)
            )
            etree.SubElement(file, "methods")
            listed = etree.SubElement(file, "lines")
            for number, count in sorted(lines[path].items()):
                etree.SubElement(listed, "line", number=str(number), hits=str(count), branch="false")
    return etree.tostring(root, encoding="utf-8", xml_declaration=True)


def _rates(files: Iterable[Counter[int]]) -> dict[str, str]:
    share = Share(files)
    return {"line-rate": f"{share.ran / share.lines if share.lines else 1:.6g}", "branch-rate": "0", "complexity": "0"}
