"""`doctor --prove`, on stand-ins for the driver and the profilers, and on what is real here."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from unittest.mock import MagicMock

import pytest

from ach_hub.backends.findings import Untried, failure
from ach_hub.base.errors import AchError
from ach_hub.gpu.model import Gpu
from ach_hub.operations.doctor import probe
from ach_hub.operations.doctor.trials import Trials, instructions_in

from ...rigs import images, nsight
from ...rigs.command import finished, launch
from ...rigs.doctor import NAMES, ON_GPU, ON_NCU, not_proved, said, untried
from ...rigs.engine import STANDINS
from ...rigs.gpus import CARDS
from ...rigs.needs import eventually

DTLS_1_2 = """openssl_conf = all
[all]
ssl_conf = ssl
[ssl]
system_default = defaults
[defaults]
MaxProtocol = DTLSv1.2
"""
STREAMS = ("nsys-stream", "ncu-stream")
# Where the tests run as root, so do seats on the local back end.
LOCALLY = dict.fromkeys([*STREAMS, *["unprivileged"] * (os.getuid() == 0)], "untried")


def failed(*names):
    return dict.fromkeys(names, "failure")


@pytest.fixture
def prove(repository, gpus, tmp_path):
    def run(backend, config, *more, env=gpus):
        (tmp_path / "config.py").write_text(config)
        where = ["--repo", repository, "--backend", backend, "--state-dir", tmp_path / "state"]
        arguments = ["doctor", "--prove", "--json", *where, "-f", tmp_path / "config.py", *more]
        process = launch(*arguments, env=env)
        output, errors = process.communicate()
        assert output, errors
        report = json.loads(output)
        assert process.returncode == any(row["level"] == "failure" for row in report["checks"])
        return report

    return run


@pytest.mark.docker
@pytest.mark.slow
def test_beside_a_class_it_takes_the_free_card_and_proves_all(
    engine, machine, repository, gpus, run_hub, tmp_path
):
    hub = run_hub(repository, "docker", env=gpus, config=f"{machine()}c.GpuPool.seats_per_gpu = 4")
    ada = hub.server("ada").start()
    where = ["--state-dir", hub.state, "-f", hub.folder / "config.py", "--repo", repository]
    # Selkies 1 speaks DTLS 1.2. The stand-in's aiortc accepts 1.3, and then garbles it.
    (tmp_path / "openssl.cnf").write_text(DTLS_1_2)
    env = gpus | {"OPENSSL_CONF": str(tmp_path / "openssl.cnf")}
    process = launch("doctor", "--prove", "--json", *where, env=env)
    eventually(lambda: hub.holders() == {CARDS[0]: ["ada"], CARDS[1]: ["ach-doctor"]})
    output, errors = process.communicate()
    report = json.loads(output)

    assert not_proved(report) == untried("ncu-stream"), errors  # The tutorial names only one.
    assert "2040 MHz, at 795 under ncu, and at 2040 after" in said(report, "clocks")
    assert "160 by 96 through the relay" in said(report, "nsys-stream")
    versions = report["versions"]
    assert versions["engine"] == f"Docker {engine.version()['Version']}"
    assert versions["image"] == f"{images.TUTORIAL} ({engine.images.get(images.TUTORIAL).id[7:19]})"
    assert [versions[name] for name in ("driver", "card", "nsys", "ncu")] == [
        *("570.86.10, for CUDA 12.8", "NVIDIA L4, 22.5 GiB, 8.9", "2026.1.1.204-1", "2026.1.0.0")
    ]
    assert hub.holders() == {CARDS[0]: ["ada"]} and ada.execute("print(1)") == "1"
    # The class's own hub runs a brief container now and then, as to measure its disk.
    eventually(lambda: len(engine.containers.list(all=True, ignore_removed=True)) == 1)
    assert not (tmp_path / "card/counters.locked").exists()


@pytest.mark.slow
def test_with_no_gpu_it_says_so_and_proves_the_rest(tmp_path):
    config = f"c.Spawner.environment = {{'ACH_NSYS_PATH': '{STANDINS}/tracer'}}"
    (tmp_path / "c.py").write_text(config)
    where = ["--backend", "local", "--state-dir", tmp_path / "state", "-f", tmp_path / "c.py"]
    output, _ = finished("doctor", "--prove", *where, env={"FAKE_NVML": os.devnull})
    lines = {name: level for level, name in re.findall(r"^(\w+) +([\w-]+) ", output, re.MULTILINE)}
    assert [name for name in NAMES if lines[name] == "ok"] == ["seats", "nsys"]
    assert output.count("There is no NVIDIA GPU here.\n") == len(ON_GPU)
    assert re.search(r"\ncard +none\n.*\nnsys +2026.1.1.204-1\n", output, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cards", "variables", "expected"),
    [
        (1, {}, {}),
        (
            1,
            {"FAKE_FAULTS": "all-visible no-reset keeps-counters empty-cuda-trace"},
            failed("isolation", "nsys-cuda", "idle-ncu", "clocks") | untried("unprivileged"),
        ),
        (
            2,
            {"FAKE_FAULTS": "all-visible wrong-sum empty-osrt-trace"},
            untried(*ON_GPU) | failed("isolation", "cuda", "nsys"),
        ),
        (2, {"FAKE_FAULTS": "no-permission"}, failed("ncu") | untried(*ON_NCU)),
        (
            2,
            {"FAKE_FAULTS": "no-lock deaf-child", "ACH_GPUS": "", "CUPY_GPU_MEMORY_LIMIT": "0"},
            failed("turns", "interrupt", "libraries") | untried("clocks"),
        ),
        (
            2,
            {"ACH_NCU_PATH": "", "ACH_NSYS_PATH": "", "PYTHONPATH": ""},
            untried("nsys", "nsys-cuda", "ncu", *ON_NCU, "libraries"),
        ),
    ],
    ids=["sound", "subtle", "wrong", "closed", "turnless", "bare"],
)
def test_a_line_is_proved_only_if_its_claim_is_true(machine, prove, cards, variables, expected):
    assert not_proved(prove("local", machine(cards, **variables))) == LOCALLY | expected


@pytest.mark.slow
@pytest.mark.docker
def test_privilege_and_a_dark_streamer_are_not_proved(engine, machine, prove):
    dark = "c.Turn.urls, c.Turn.secret = ['turn:127.0.0.1:1?transport=tcp'], 'hush-hush'"
    report = prove("docker", f"{machine(1)}c.DockerHost.allow_sys_admin = True\n{dark}")
    assert not_proved(report) == untried("unprivileged", "ncu-stream") | failed("nsys-stream")
    assert "a third seat with no lease sees none" in said(report, "isolation")
    assert "hush-hush" not in json.dumps(report)


@pytest.mark.slow
def test_seats_that_cannot_start_prove_nothing(machine, prove):
    report = prove("local", f"{machine()}c.Spawner.cmd = ['false']")
    assert not_proved(report) == untried(*NAMES) | failed("seats")
    report = prove("local", machine(), "--tutorial", "vectros")
    assert "Did you mean vectors?" in said(report, "seats")


@pytest.mark.slow
def test_it_takes_no_learners_card_and_gives_its_own_back_if_killed(
    machine, repository, gpus, run_hub, tmp_path
):
    config, locked = machine(1, FAKE_FAULTS="no-reset"), tmp_path / "card/counters.locked"
    hub = run_hub(repository, "local", env=gpus, config=f"{machine(1)}c.GpuPool.seats_per_gpu = 4")
    (tmp_path / "other.py").write_text(config)
    where = ["--state-dir", hub.state, "--repo", repository, "--backend", "local"]
    arguments = ["doctor", "--prove", "--json", *where, "-f", tmp_path / "other.py"]
    ada = hub.server("ada").start()
    report, _ = finished(*arguments, env=gpus)
    assert not_proved(report) == LOCALLY | untried(*ON_GPU) and "in use" in said(report, "cuda")
    ada.stop()

    with launch(*arguments, env=gpus) as process:
        eventually(lambda: "probe.py speed 30" in subprocess.getoutput("ps -wweo args"), 240)
        eventually(locked.exists)
        process.send_signal(signal.SIGKILL)
    eventually(lambda: "probe.py speed 30" not in subprocess.getoutput("ps -wweo args"))
    locked.touch()  # A hub that is stopped in good order may have let ncu tidy up.
    ada.start()
    eventually(lambda: not locked.exists())


@pytest.mark.streamer
@pytest.mark.docker
@pytest.mark.image(images.OWN_STREAMER)
def test_the_real_nsys_profiles_and_our_real_streamer_delivers(engine, prove):
    package = nsight.installed()[0].parent
    (nsys,) = package.glob("nsight-compute*/host/target-*/nsys")
    lent = {"ACH_NSYS_PATH": str(nsys), "ACH_NCU_PATH": str(package / "bin/ncu")}
    # Its importer needs libraries that the stand-in for a tutorial's image lacks.
    libraries = [*Path("/usr/lib").glob("*/libdw.so.1"), *Path("/usr/lib").glob("*/libelf.so.1")]
    volumes = {str(x.resolve()): {"bind": str(x), "mode": "ro"} for x in (package, *libraries)}
    config = f"""c.Spawner.environment, c.DockerSpawner.volumes = {lent}, {volumes}
c.Streamers.image = {images.OWN_STREAMER!r}"""
    report = prove("docker", config, env={})
    assert not_proved(report) == untried(*ON_GPU)
    assert "as a user with no capabilities" in said(report, "nsys")
    assert [report["versions"][tool][:6] for tool in ("nsys", "ncu")] == ["2026.1"] * 2


@pytest.mark.streamer
def test_a_counter_is_read_from_the_real_ncus_output():
    programs = nsight.installed()[0]
    report = next(programs.parent.glob("nsight-compute*/extras/samples/*/sobelDouble.ncu-rep"))
    shown = ["--print-metric-name", "name", "--print-details", "all"]
    output = subprocess.check_output([programs / "ncu", "-i", report, "--csv", *shown], text=True)
    assert instructions_in(f"==PROF== Connected\nPROBE 4096\n{output}") == 5_916_528


@pytest.mark.parametrize("card", ["sm_75", "sm_90", "sm_120"])
def test_the_real_assembler_takes_the_probes_kernels(card, tmp_path):
    ptxas = shutil.which("ptxas", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if ptxas is None:
        pytest.skip("The CUDA toolkit is not installed")
    (tmp_path / "probe.ptx").write_bytes(probe.PTX)
    command = [ptxas, "-v", "--warning-as-error", "-arch", card, "probe.ptx"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert {*re.findall(r"entry function '(\w+)'", result.stderr)} == {"prove_sum", "prove_spin"}


def test_an_engine_that_does_not_answer_proves_nothing(prove, tmp_path):
    report = prove("docker", "", "--deep", env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert not_proved(report) == untried(*NAMES) | failed("seats")


@pytest.fixture
def on_mig():
    """The trials, with seats that answer as they are told to."""
    trials = Trials(MagicMock(), MagicMock(gpu=Gpu("MIG-abc", "A100", card=CARDS[0])), print)
    trials.first, trials.second = MagicMock(), MagicMock()
    return trials


def test_cuda_cannot_prove_that_other_mig_instances_are_hidden(on_mig):
    for seat in (on_mig.first, on_mig.second):
        seat.probe.return_value = {"uuids": ["abc"]}
    with pytest.raises(Untried):
        on_mig.isolation()


def test_an_ncu_that_only_waited_for_the_idle_one_to_end_proves_nothing(on_mig, monkeypatch):
    monkeypatch.setattr("ach_hub.operations.doctor.trials._counted", lambda job: "4,096")
    holder = on_mig.first.begin_probe().wait_for_answer()
    holder.look().status, holder.error = 0, AchError
    with pytest.raises(AchError, match="only once the first had ended"):
        on_mig.idle_ncu()


def test_a_report_holds_no_secret():
    key, digest = "0123456789abcdef" * 2, "sha256:" + "a" * 64
    log = f"https://me:pw@git.test/x?token=abc WEB_PASSWORD=hush Bearer {key} {digest} {CARDS[0]}"
    assert failure(log, "").without_secrets().message == (
        f"https://***@git.test/x?token=*** WEB_PASSWORD=*** Bearer *** {digest} {CARDS[0]}"
    )
