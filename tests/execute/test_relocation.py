"""A `from` job works wholly on its own copy."""

import pytest

from tests.support.needs import need_program
from tests.support.wheels import wheel

BUILD = """
echo 'int value(void) { return 0; }' >lib.c; echo 'int value(void); int main(void) { return value(); }' >main.c
printf 'all: app %s/lib.so\\n' "$PWD" >Makefile
printf '%s/lib.so: %s/lib.c\\n\\tgcc -shared -fPIC -o $@ $<\\n' "$PWD" "$PWD" >>Makefile
printf 'app: | %s/lib.so\\n\\tgcc -o app main.c $|\\n' "$PWD" >>Makefile
make; ln -s "$PWD/app" link; echo "<testsuite><testcase name='$PWD'/></testsuite>" >old.xml
"""
# Each way to fill a string, at each length of its start.
PRINTS = """
#include <cstdio>
#include <cstring>
#include <string>
#define WIDE(text) L"" text
#define SHOW(start) { char a[400] = start TREE; puts(a + sizeof start - 1); } \\
  { std::string s = start TREE "/data"; s.resize(s.size() - 5); puts(s.c_str() + sizeof start - 1); } \\
  { strcpy(b, start TREE); puts(b + sizeof start - 1); }
char b[400];
int main() { printf("%ls\\n", WIDE(TREE));
"""
PACKS = """
mkdir src; echo 0 >src/status; echo 0 >log; echo "exit \\$(cat $PWD/src/status)" >script; tar czf script.tgz script
mkdir src/build; echo 0 >src/build/CMakeCache.txt; cp script.tgz "$JOB_DIR"
echo 'int main() {}' >debug.c; gcc -g debug.c -o debug; tar czf debug.tgz debug; rm script debug
"""
# How setuptools serves an editable install with a flat layout.
FINDER = """
import importlib.util, os, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "small":
            return importlib.util.spec_from_file_location(name, os.environ["SCRATCH"] + "/small.py")

sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("cache", [False, True])
def test_absolute_paths_lead_to_the_copy_and_nothing_is_made_again(rig, cache):
    need_program("gcc")
    need_program("make")
    jobs = {
        "build": {"cache": cache, "run": BUILD},
        "same": {"from": "build", "run": 'make -q; ./link; test "$(readlink link)" = "$PWD/app"'},
        "edits": {"from": "same", "run": "sed -i s/0/3/ lib.c; touch -d '1 minute' lib.c; make; ./link"},
        "copies": {"from": "build", "junit": "r.xml", "run": 'cp old.xml "$JOB_DIR/r.xml"'},
    }
    rig.suite(jobs)
    run = rig.run()
    assert run.verdicts == {"build": "passed", "same": "passed", "edits": "exit", "copies": "no-results"}, run.output
    assert "status 3" in run.jobs["edits"]["message"]


@pytest.mark.parametrize("cache", [False, True])
def test_a_path_that_the_compiler_cuts_in_pieces_leads_to_the_copy_whatever_its_length(rig, cache):
    need_program("g++")
    rig.write("scratch/main.cc", PRINTS + "".join(f'SHOW("{"-" * shift}")' for shift in range(16)) + "}")
    build = 'for level in 0 2; do g++ -O$level -DTREE="\\"$PWD\\"" "$SCRATCH/main.cc" -o app$level; done'
    shows = "pwd; ./app0; ./app2"
    jobs = {"child": {"from": "build", "run": shows}, "grandchild": {"from": "child", "run": shows}}
    rig.suite({"build": {"cache": cache, "run": build}, **jobs})
    run = rig.run()
    for job in jobs:
        own, *printed = run.log(job).splitlines()
        assert printed == [own] * 2 * (1 + 3 * 16)


@pytest.mark.parametrize("cache", [False, True])
def test_no_child_passes_on_an_edit_that_a_path_in_an_archive_leads_past(rig, cache):
    need_program("gcc")
    edit, use = "echo 3 >src/status; ", "tar xzf script.tgz; sh script; "
    jobs = {
        "build": {"cache": cache, "run": PACKS},
        "packed": {"from": "build", "run": edit + use},
        "unzipped": {"from": "build", "run": f"{edit}gunzip script.tgz; tar xf script.tar; sh script"},
        "unedited": {"from": "build", "run": f"touch src/status; echo 1 | tee log src/build/CMakeCache.txt; {use}"},
        "edits-later": {"from": "unedited", "run": f"{edit}sh script"},
        "unused": {"from": "build", "run": f"{edit}tar xzf debug.tgz; ./debug"},
        "uses-later": {"from": "unused", "run": use},
        "anew": {"from": "build", "run": f"{edit}echo true >script; tar czf script.tgz script; {use}"},
    }
    rig.suite(jobs)
    run = rig.run()
    stopped = dict.fromkeys(["packed", "unzipped", "edits-later", "uses-later"], "setup")
    assert run.verdicts == dict.fromkeys(jobs, "passed") | stopped
    assert "tree/src/status was changed, but the archive tree/script.tgz holds" in run.jobs["packed"]["message"]


def test_a_child_has_its_own_copy_of_what_its_parent_installed(rig):
    wheel(rig.path / "suites/s/wheels", "small", "1.0")
    wheel(rig.scratch, "small", "2.0", code="def main():\n    print(VERSION)")
    rig.write("suites/s/requirements.txt", "./wheels/small-1.0-py3-none-any.whl\n")
    editable = """echo 'WORD = "parent"' >mine.py; cd "$VIRTUAL_ENV"/lib/*/site-packages; echo "$OLDPWD" >mine.pth"""
    rig.write("scratch/finder.py", FINDER)
    as_setuptools = (
        'cd "$VIRTUAL_ENV"/lib/*/site-packages; cp "$SCRATCH/finder.py" .; echo "import finder" >__editable__.pth'
    )
    rig.write("scratch/small.py", "VERSION = 'edited'")
    shows = "small; python -c 'import mine; print(mine.WORD)'"
    jobs = {
        "install": {"run": f'pip install -q --no-index "$SCRATCH"/small-2.0*.whl; {editable}'},
        "child": {"from": "install", "run": f"sed -i s/parent/own/ mine.py; {shows}"},
        "sibling": {"from": "install", "needs": "child", "run": shows},
        "stranger": {"needs": "install", "run": "python -c 'import small; print(small.VERSION)'"},
        "flat": {"run": f"{as_setuptools}; python -c 'import small; print(small.VERSION)'"},
    }
    rig.suite(jobs, python={"requirements": "requirements.txt"})
    run = rig.run()
    assert list(map(run.log, ("child", "sibling", "stranger"))) == ["2.0\nown\n", "2.0\nparent\n", "1.0\n"], run.output
    assert run.log("flat") == "edited\n"
