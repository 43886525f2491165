import json

SOURCE = {"url": "/nowhere", "commit": "a" * 40}
GATED = {"run": "true", "reader": "json", "metrics": {"m": {"better": "lower"}}}


def test_only_what_depends_on_the_source_is_built_twice(rig):
    jobs = {
        "lib": {"source": "lib", "run": "true"},
        "build": {"source": "whole", "needs": ["lib"], "matrix": {"T": ["a", "b"]}, "run": "true"},
        "bench": {**GATED, "from": "build", "matrix": {"T": ["a"]}},
        "other": {**GATED, "from": "lib"},
    }
    sources = {"app": SOURCE, "lib": SOURCE, "whole": SOURCE | {"replace": {"app": "app"}}}
    rig.suite(jobs, sources=sources)
    planned = json.loads(rig.run("--dry-run", "--json", "--against", "app=main").stdout)["jobs"]
    assert {job["name"]: job["needs"] for job in planned} == {
        "lib": [],
        "other": ["lib"],
        "bench[a]": ["build[a]", "build[a][@baseline]"],
        **{name: ["lib"] for name in ("build[a]", "build[b]", "build[a][@baseline]")},
    }
    for options, message in [
        (["main"], "could mean app or lib or whole"),
        (["ap=main"], "Did you mean"),
        (["app="], "must be REF or NAME=REF"),
        (["main", "--only", "lib"], "nothing to compare"),
    ]:
        assert message in rig.run("--dry-run", "--against", *options).stderr
