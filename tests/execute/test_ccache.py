import json

import pytest

from rigrun.run.ci_event import is_own_pull_request
from tests.support.needs import need_program

PROGRAM = (
    '#include <stdio.h>\n#include "answer.h"\nint main(void) { return printf("%s %d\\n", __FILE__, ANSWER) < 0; }\n'
)
BUILD = """
cc -g --coverage -MD -I"$PWD/first" -I"$PWD/second" -c "$PWD/main.c"
cc --coverage main.o -o main
[[ $(./main) == "$PWD/main.c "* ]]
./main | cut -d' ' -f2
grep -qF "$PWD/second" main.o main.d
if grep -r /dev/fd .; then false; fi
gcov -t main.gcda | grep -F "Source:$PWD/main.c" >/dev/null
"""


@pytest.fixture
def project(rig):
    need_program("ccache")
    rig.write("app/main.c", PROGRAM)
    rig.write("app/second/answer.h", "#define ANSWER 1\n")
    return {"app": {"path": str(rig.path / "app")}}


def counts(done):
    assert not done.status, done.output
    return {name: job["ccache"] and tuple(job["ccache"].values()) for name, job in done.jobs.items()}


def test_trees_share_objects_and_each_has_its_own_paths(rig, project):
    build = {"source": "app", "ccache": True, "run": BUILD}
    hiding = "mkdir first; echo '#define ANSWER 2' >first/answer.h; cc -Ifirst -Isecond -c main.c; cc main.o; ./a.out"
    jobs = {
        "first": build | {"run": f"{BUILD}\ncc -Ifirst -Isecond -c main.c; type -P cc >compiler"},
        "second": build | {"needs": ["first"], "cache": True},
        "hidden": build | {"needs": ["first"], "run": hiding},
        "heir": {"from": "first", "run": '"$(<compiler)" -Isecond -c main.c'},
    }
    rig.suite(jobs, sources=project)
    done = rig.run()
    assert counts(done) == {"first": (0, 2), "second": (1, 0), "hidden": (0, 1), "heir": None}
    assert (done.log("second"), done.log("hidden")) == ("1\n", "main.c 2\n")
    assert "1 of 4 compilations reused (25% hit rate)" in done.stdout
    assert "25% hit rate" in (done.folder / "report.md").read_text()
    assert "removed ccache/objects" in rig.invoke("clean", "--older-than", "0").stdout


def test_a_path_that_the_optimiser_splits_is_reused_and_other_text_stays(rig, project):
    program = """#include <cstdio>
#include <string>
__attribute__((noinline)) void show(std::string text) { puts(text.c_str()); }
int main() { show(__FILE__); show(OTHER); }
"""
    names = ("a", "a_name_that_is_longer_than_two_pieces")
    for name in names:
        rig.write(f"app/{name}.cc", program)
    build = f"""for name in {" ".join(names)}; do for other in x /dev/fd/; do
      c++ -O2 -g -DOTHER="\\"$other\\"" -c "$PWD/$name.cc"; c++ $name.o
      [[ $(./a.out) == "$PWD/$name.cc"$'\\n'$other ]]
    done; done"""
    job = {"source": "app", "ccache": True, "run": build}
    rig.suite({"first": job, "second": job | {"needs": ["first"]}}, sources=project)
    hits, misses = counts(rig.run())["second"]
    assert hits >= 1  # the short name's last piece depends on the length of this test's folder
    assert misses >= 2


def test_a_source_that_knows_its_tree_sees_the_same_path_in_file(rig, project):
    rig.write("app/a.cc", "#include <string_view>\nstatic_assert(std::string_view(__FILE__).find(TOP) == 0);\n")
    rig.write("app/b.c", "int main(void) { return __builtin_strncmp(__FILE__, TOP, sizeof TOP - 1) != 0; }\n")
    build = """echo "#define TOP \\"$PWD\\"" >top.h
    c++ -std=c++17 -DTOP="\\"$PWD\\"" -c "$PWD/a.cc"
    cc -O2 -include top.h -c "$PWD/b.c"; cc b.o; ./a.out"""
    rig.suite({"build": {"source": "app", "ccache": True, "run": build}}, sources=project)
    assert counts(rig.run()) == {"build": (0, 2)}


def test_wide_paths_are_right_and_side_files_are_always_written(rig, project):
    rig.write("app/a.c", '#include <stdio.h>\nint main(void) { printf("%ls\\n", L"" __FILE__); }\n')
    build = """cc -c "$PWD/a.c"; cc a.o; [[ $(./a.out) == "$PWD/a.c" ]]
    cc -c main.c -Isecond -aux-info declared; cc -c main.c -Isecond -Wa,--MD,read; ls declared read
    ulimit -n 128; [[ -z $(cc -c main.c -Isecond 2>&1) ]]"""
    job = {"source": "app", "ccache": True, "run": build}
    rig.suite({"first": job, "second": job | {"needs": ["first"]}}, sources=project)
    assert counts(rig.run())["second"] == (0, 1)


@pytest.mark.parametrize("directive", [".include", '.INC"\n"LUDE'])
def test_what_the_assembler_includes_is_never_stale(rig, project, directive):
    rig.write("app/main.c", f'asm("{directive} \\"value.inc\\""); extern int value; int main() {{ return value; }}\n')
    rig.suite({"build": {"source": "app", "ccache": True, "run": "cc -c main.c; cc main.o; ./a.out"}}, sources=project)
    for value in (0, 1):
        rig.write("app/value.inc", f".data\nvalue: .long {value}\n.text\n")
        assert rig.run().status == value


def test_a_fork_only_reads(rig, project):
    rig.suite(
        {"build": {"source": "app", "ccache": True, "run": "cc -Isecond -c main.c; cc -O1 -Isecond -c main.c"}},
        sources=project,
    )
    assert counts(rig.run()) == {"build": (0, 2)}
    stored = {file: file.read_bytes() for file in (rig.cache / "ccache").rglob("*") if file.is_file()}
    rig.suite(
        {"build": {"source": "app", "ccache": True, "run": "cc -Isecond -c main.c; cc -O2 -Isecond -c main.c"}},
        sources=project,
    )
    assert counts(rig.run(env={"GITHUB_EVENT_NAME": "pull_request"})) == {"build": (1, 1)}
    assert stored == {file: file.read_bytes() for file in (rig.cache / "ccache").rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("head", "is_own"), [({"full_name": "a/b"}, True), ({"full_name": "c/b"}, False), (None, False)]
)
def test_a_pull_request_is_a_forks_unless_ci_says_otherwise(tmp_path, monkeypatch, head, is_own):
    event = {"pull_request": {"head": {"repo": head}, "base": {"repo": {"full_name": "a/b"}}}}
    (tmp_path / "event").write_text(json.dumps(event))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event"))
    assert is_own_pull_request() is is_own


def test_a_site_without_ccache_just_builds(rig):
    rig.write("bin/cc", "#!/bin/sh\necho compiled\n")
    rig.suite({"build": {"ccache": True, "env": {"PATH": str(rig.path / "bin")}, "run": "cc -c main.c"}})
    (rig.path / "bin/bash").symlink_to(need_program("bash"))
    done = rig.run()
    assert counts(done) == {"build": None}
    assert done.log("build") == "rigrun: ccache is not on PATH, so everything is compiled\ncompiled\n"


def test_containers_share_objects_with_the_host(lab_rig, image):
    rig = lab_rig
    need_program("ccache")
    rig.write("app/main.c", PROGRAM)
    rig.write("app/second/answer.h", "#define ANSWER 1\n")
    mounts = [f"{folder}:{folder}:ro" for folder in ("/usr", "/lib", "/lib64", "/etc/alternatives")]
    rig.cluster("mi325", containers={"mounts": mounts})
    build = {"source": "app", "ccache": True, "run": BUILD}
    jobs = {"inside": build | {"image": image}, "outside": build | {"needs": ["inside"]}}
    rig.suite(jobs, sources={"app": {"path": str(rig.path / "app")}})
    assert counts(rig.run("--cluster", "mi325")) == {"inside": (0, 1), "outside": (1, 0)}
    fork = rig.run("--cluster", "mi325", env={"GITHUB_EVENT_NAME": "pull_request"})
    assert counts(fork) == {"inside": (1, 0), "outside": (1, 0)}
