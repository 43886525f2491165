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
# As older compilers cut a string, but on any processor.
IN_PIECES = r"""
all: app script.gz
app: Makefile
	{ echo 'char *pieces[] = {'; echo "$$PWD/status" | fold -w8 | sed 's/.*/"&",/'; echo '0}; char path[999];'; \
	echo 'int main() { for (char **p = pieces; *p; p++) strcat(path, *p); return getc(fopen(path, "r")) - 48; }'; } \
	| gcc -include stdio.h -include string.h -x c - -o app
script.gz:
	echo "exit \$$(cat $$PWD/status)" | gzip >script.gz; echo nothing | gzip >plain.gz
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


def test_a_path_that_the_optimiser_copies_in_pieces_leads_to_the_copy_whatever_its_length(rig):
    need_program("gcc")
    copies = "".join(f'strcpy(b, "{"-" * shift}" TREE); puts(b + {shift});' for shift in range(16))
    rig.write("scratch/main.c", f"#include <stdio.h>\n#include <string.h>\nchar b[400]; int main() {{ {copies} }}")
    build = 'gcc -O2 -fno-merge-constants -DTREE="\\"$PWD\\"" "$SCRATCH/main.c" -o app'
    rig.suite({"build": {"run": build}, "child": {"from": "build", "run": "pwd; ./app"}})
    own, *printed = rig.run().log("child").splitlines()
    assert printed == [own] * 16


def test_no_child_passes_on_an_edit_that_a_file_which_cannot_be_rewritten_may_have_missed(rig):
    need_program("gcc")
    need_program("make")
    rig.write("scratch/Makefile", IN_PIECES)
    edit = "echo 3 >status; "
    jobs = {
        "build": {"run": 'cp "$SCRATCH/Makefile" .; echo 0 >status; make -s'},
        "cut": {"from": "build", "run": f"{edit}./app"},
        "packed": {"from": "build", "run": f"{edit}gunzip <script.gz | sh"},
        "unedited": {"from": "build", "run": "touch status new; ./app; gunzip <script.gz | sh"},
        "later": {"from": "unedited", "run": "rm status; ./app"},
        "made": {"from": "build", "run": f"{edit}make -s app; ./app"},
        "other": {"from": "build", "run": f"{edit}make -s app; rm script.gz; gunzip <plain.gz"},
    }
    rig.suite(jobs)
    run = rig.run()
    passed, stopped = ["build", "unedited", "other"], ["cut", "packed", "later"]
    assert run.verdicts == dict.fromkeys(passed, "passed") | dict.fromkeys(stopped, "setup") | {"made": "exit"}
    assert "it changed tree/status, but tree/script.gz holds" in run.jobs["packed"]["message"]
    assert "status 3" in run.jobs["made"]["message"]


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
