import os
import shlex
import subprocess
from pathlib import Path

import pytest

from rigrun.errors import UserError
from rigrun.lab import podman
from rigrun.lab.control import SERVICES
from rigrun.lab.daemons import descendants
from rigrun.load.cluster import load_clusters
from tests.support.lab import Lab, need_lab
from tests.support.needs import need_program
from tests.support.rig import BIN, is_running, wait_for


@pytest.fixture
def users_lab(rig):
    """Not yet up, in a folder whose path is too long for a socket and needs quoting."""
    need_lab()
    lab = Lab(rig.path / ("it's a $long #name " * 7))
    yield lab
    lab.down()


def processes(lab):
    keepers = [lab.daemon(service).keeper for service in SERVICES]
    return keepers + descendants(keepers)


def listening_addresses(lab):
    links = (link for process in processes(lab) for link in Path(f"/proc/{process.pid}/fd").glob("*"))
    held = {os.path.realpath(link).rpartition("/")[2] for link in links}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held]


def assert_loopback_only(lab):
    addresses = listening_addresses(lab)
    assert len(addresses) >= 5
    assert all(len(address) == 8 and address.endswith("7F") for address in addresses), addresses


def test_up_prints_what_to_export_and_down_leaves_nothing(rig, users_lab):
    place = ("--dir", users_lab.folder)
    assert rig.invoke("lab", "status", *place).status == 1
    up = rig.invoke("lab", *place)
    assert up.status == 0, up.output
    pids = users_lab.running()
    assert rig.invoke("lab", *place, "up").stdout == rig.invoke("lab", "status", *place).stdout == up.stdout
    assert users_lab.running() == pids

    script = f'{up.stdout} test -f "$RIGRUN_CLUSTERS" && srun --gres=gpu:2 printenv CUDA_VISIBLE_DEVICES'
    assert subprocess.check_output(["bash", "-c", script], env=rig.env, text=True) == "0,1\n"
    assert_loopback_only(users_lab)

    noted = rig.scratch / "pid"
    users_lab.sbatch(f"trap '' TERM; setsid sleep 100 & echo $! > {noted}; wait")
    detached = users_lab.ssh("setsid sleep 100 >/dev/null 2>&1 & echo $!")
    in_job = wait_for(lambda: noted.exists() and noted.read_text())
    started, run = processes(users_lab), users_lab.run
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=users_lab.folder, env=rig.env | users_lab.env) as other:
        assert rig.invoke("lab", "down", *place).status == 0
        assert other.poll() is None
    assert not any(map(is_running, [detached, in_job, *(process.pid for process in started)]))
    assert not run.exists()
    assert rig.invoke("lab", "down", *place).status == 0


def test_a_lab_that_lost_a_daemon_says_so_and_comes_up_again(rig, own_lab):
    lab = own_lab()
    lab.stop("sshd")
    status = rig.invoke("lab", "status", "--dir", lab.folder)
    assert (status.status, "without sshd" in status.stderr) == (1, True)
    assert rig.invoke("lab", "up", "--dir", lab.folder).status == 0
    assert lab.ssh("echo back") == "back"


def test_down_spares_a_process_that_has_a_recorded_pid(rig):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        rig.write("old/rigrun-lab.lock", "")
        rig.write("old/daemons/sshd", f'[[{other.pid}, "earlier 1"], [{other.pid}, "earlier 1"]]')
        assert rig.invoke("lab", "down", "--dir", "old").status == 0
        assert other.poll() is None


def test_a_host_name_that_is_not_on_loopback(rig, users_lab):
    """The name is an address reserved for documentation, so that no name server is asked."""
    user = [] if os.getuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    script = 'hostname 192.0.2.1 && exports=$("$@") && eval "$exports" && srun hostname && hostname'
    command = [need_program("unshare"), *user, "--uts", "bash", "-c", script, "bash"]
    command += [BIN / "invoke", "lab", "--dir", users_lab.folder]
    assert subprocess.check_output(command, cwd=rig.path, env=rig.env, text=True).split() == ["localhost", "192.0.2.1"]
    assert users_lab.ssh("srun hostname") == "localhost"
    assert_loopback_only(users_lab)


def test_mistakes_are_refused(rig):
    need_lab()
    notes = rig.write("mine/notes", "mine")
    for arguments, message in [(["dwon"], "Did you mean 'down'"), (["up", "--dir", "mine"], "holds other files")]:
        outcome = rig.invoke("lab", *arguments)
        assert (outcome.status, message in outcome.stderr) == (2, True)
    assert list(notes.parent.iterdir()) == [notes]


def test_a_daemon_that_cannot_start_is_named_and_the_rest_are_ended(users_lab):
    with pytest.raises(UserError, match=r"slurmctld did not start.*NoSuchKey"):
        users_lab.up("NoSuchKey=1")
    assert users_lab.running() == {}


def test_the_clusters_file_has_the_real_names_and_no_accelerator(lab, monkeypatch):
    monkeypatch.setenv("RIGRUN_CLUSTERS", lab.env["RIGRUN_CLUSTERS"])
    clusters = load_clusters()
    assert {name for name, cluster in clusters.items() if cluster.host} == {"camb", "ascend", "cuda", "mi300x"}
    assert {name for name, cluster in clusters.items() if cluster.slurm} == {"camb", "cuda", "mi300x", "login"}
    assert clusters["mi325"].devices == clusters["ascend"].devices == 8
    assert not any(cluster.accelerator for cluster in clusters.values())


def test_devices_are_counted_and_a_higher_tier_preempts(lab_rig):
    lab = lab_rig.lab
    first, second = (lab.sbatch("sleep 100", "--partition=camb", "--gres=mlu:3") for _ in range(2))
    wait_for(lambda: lab.state(first) == "RUNNING")
    assert lab.state(second) == "PENDING"
    lab.sbatch("true", "--partition=urgent", "--gres=mlu:4")
    wait_for(lambda: lab.state(first) == "PREEMPTED")


def test_a_job_outlives_the_controller_and_a_process_its_connection(rig, own_lab):
    lab = own_lab("MinJobAge=77")
    job = lab.sbatch("sleep 100")
    wait_for(lambda: lab.state(job) == "RUNNING")
    lab.stop_controller()
    assert "slurmctld" not in lab.running()
    lab.start_controller()
    assert lab.state(job) == "RUNNING"
    assert "77 sec" in lab.scontrol("show", "config")

    ssh = ["ssh", "-F", lab.folder / "ssh_config", "lab", "echo $$; exec sleep 100"]
    with subprocess.Popen(ssh, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as client:
        remote = client.stdout.readline()
        assert lab.drop_connections()
        assert client.wait(10) == 255
    assert is_running(remote)


def test_containers_run_here_over_ssh_and_under_slurm(lab, image):
    containers = lab.clusters["cuda"]["containers"]
    run = ["podman", *containers["options"], "run", "--rm", *containers["run_options"], image, "bash", "-c", "ls /usr"]
    assert lab.output(*run) == lab.ssh(shlex.join(run)) == lab.ssh(shlex.join(["srun", *run]))
    assert lab.output(*run).split() in (["bin"], ["bin", "lib"])


def test_images_of_the_users_own_storage_can_be_run(lab, image, own_lab, monkeypatch):
    monkeypatch.setattr(podman, "_users_storage", lambda: lab.folder / "containers")
    other = own_lab()
    options = other.clusters["mi325"]["containers"]["run_options"]
    assert other.podman("run", "--rm", *options, image, "env", "true") == ""
    other.podman("run", "--detach", *options, image, "sleep", "100")
    inside = other.podman("inspect", "--latest", "--format={{.State.Pid}}")
    assert is_running(inside)
    other.down()
    assert not is_running(inside)
    assert str(other.folder) not in Path("/proc/mounts").read_text()
    assert image in lab.podman("images", "--format={{.Repository}}:{{.Tag}}")
