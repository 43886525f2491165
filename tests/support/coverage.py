"""A small project in C++ and Python whose lines run on demand."""

from lxml import etree

from tests.support.needs import need_program
from tests.support.repos import commit
from tests.support.rig import BIN

MAIN = """\
int one() { return 0; }
int two() { return 0; }
int main(int, char** words) {
  return words[1][0] == '1' ? one() : two();
}
"""
TOOL = "import sys\nif sys.argv[1] == '1':\n    print(\n        'one')\nelse:\n    print('two')\n"
BUILD = "g++ --coverage -c src/main.cpp -o src/main.o && g++ --coverage src/main.o -o main"


def project(folder):
    need_program("g++")
    files = {"src/main.cpp": MAIN, "src/tool.py": TOOL, "README": "text\n", ".gitignore": "*.o\n*.gc*\n/main\n.cov*\n"}
    return commit(folder, files)


def measuring_suite(rig, jobs=None, **coverage):
    """`test[1]` and `test[2]` together run every line. Returns the repository."""
    app = rig.path / "app"
    project(app)
    test = {"from": "build", "matrix": {"WHICH": [1, 2]}, "run": './main "$WHICH"', "coverage": True}
    rig.suite(
        {"build": {"source": "app", "run": BUILD, "cache": True}, **(jobs or {"test": test})},
        sources={"app": {"url": str(app), "branch": "main"}},
        coverage={"source": "app", "setup": 'PATH="$TOOLS:$PATH"', **coverage},
        env={"TOOLS": str(BIN)},
    )
    return app


def hits(cobertura):
    return {
        file.get("filename"): {int(line.get("number")): int(line.get("hits")) for line in file.iterfind("lines/line")}
        for file in etree.parse(cobertura).iter("class")
    }
