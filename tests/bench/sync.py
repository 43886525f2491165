"""Syncing a fresh clone of the next commit over 100 Mbit/s and 40 ms.

The peers are the DIPU workflow's `rsync -a --delete` into a new folder, and rsync with hard links to the earlier tree.
"""

import json
import os
import random
import shlex
import subprocess
from pathlib import Path

from tests.bench.link import behind_the_link
from tests.bench.timing import Row, timed, tool
from tests.support.lab import Lab, LabRig
from tests.support.repos import commit, git

FILES = 50_000
_TIMELESS = ["--no-times"]  # or it would copy each file, as a fresh clone has new times


def measure(work):
    lab = Lab(work / "lab")
    lab.up("")
    try:
        yield from _compare(LabRig(work / "rig", lab), work)
    finally:
        lab.down()


def _compare(rig, work):
    config = behind_the_link(rig)
    generator = random.Random(1)
    lines = [
        f"int f{generator.getrandbits(64):x}(int a) {{ return a * {generator.getrandbits(80)}; }}\n"
        for _ in range(20_000)
    ]
    names = [f"m{number // 1000}/d{number // 50 % 20}/f{number}.c" for number in range(FILES)]

    def change(chosen):
        commit(work / "origin", {name: "".join(generator.choices(lines, k=50)) for name in chosen})

    git(work, "init", "--quiet", "origin")
    git(work / "origin", "config", "gc.auto", "0")
    change(names)
    git(work / "origin", "repack", "-adq", "--window=0")
    sync = [tool("invoke"), "sync", "--cluster", "ascend", "--json", "--path"]
    first = _over_ssh(rig, [*sync, work / "origin"])
    git(work, "clone", "--quiet", "--depth=1", f"file://{work}/origin", "earlier")
    change(generator.sample(names, 20))
    git(work, "clone", "--quiet", "--depth=1", f"file://{work}/origin", "clone")
    ours = _over_ssh(rig, [*sync, work / "clone"])
    rsync = ["rsync", "-a", "--delete", "-e", shlex.join(["ssh", "-F", str(config)])]
    plain = _over_ssh(rig, [*rsync, f"{work}/clone/", f"lab:{work}/plain/"])
    linked = _over_ssh(
        rig, [*rsync, "--checksum", f"--link-dest={work}/earlier", *_TIMELESS, f"{work}/clone/", f"lab:{work}/linked/"]
    )
    tree = json.loads(rig.invoke(*sync[1:], work / "clone").stdout)["ascend"]["path"]
    for peer in ("plain", "linked"):
        subprocess.run(["diff", "-r", "--exclude=.git", tree, work / peer], check=True)

    task = f"Sync of the next commit, {FILES:,} files"
    for name, peer, target in (("rsync", plain, 6.6), ("rsync --checksum --link-dest", linked, 2.6)):
        ratio = peer[0] / ours[0]
        yield Row(
            task, f"{ours[0]:.2f} s", f"{name} {peer[0]:.1f} s", f"{ratio:.1f}x faster", f"{target}x", ratio >= target
        )
    ratio, sizes = plain[1] / ours[1], (f"{ours[1] / 1e6:.2f} MB", f"rsync {plain[1] / 1e6:.0f} MB")
    yield Row("Its bytes, both ways", *sizes, f"{ratio:.0f}x fewer", "100x", ratio >= 100)
    against = f"rsync {plain[0]:.1f} s"
    yield Row(
        "The first sync", f"{first[0]:.1f} s, {first[1] / 1e6:.0f} MB", against, f"{plain[0] / first[0]:.1f}x faster"
    )
    again = timed([*sync, work / "clone"], cwd=rig.path, env=rig.env, repeat=5).seconds
    yield Row("Sync of an unchanged tree", f"{again:.2f} s", against, f"{plain[0] / again:.1f}x faster")


def _over_ssh(rig, command):
    """Seconds, and the bytes that crossed the loopback interface: keep it otherwise quiet."""
    os.sync()
    before = _loopback_bytes()
    seconds = timed(command, cwd=rig.path, env=rig.env, repeat=1).seconds
    return seconds, _loopback_bytes() - before


def _loopback_bytes():
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())
