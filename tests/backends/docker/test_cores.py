"""A server counts the CPUs that it was granted."""

import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from ach_hub.server.cores import Machine, cpu_list

from ...rigs import images

HERE = sorted(os.sched_getaffinity(0))
ONE_CPU = 'c.Catalog.overrides = {"*": {"cpus": 0.9}}\n'
COUNT = """import json, os, psutil, subprocess
print(json.dumps({
    "os": os.cpu_count(),
    "cores": psutil.cpu_count(logical=False),
    "threads": psutil.cpu_count(),
    "nproc": int(subprocess.getoutput("nproc")),
    "lscpu": subprocess.getoutput("lscpu --parse=cpu | grep -v '#'").count("\\n") + 1,
}))"""
ONE_OF_EACH = dict.fromkeys(["os", "cores", "threads", "nproc", "lscpu"], 1)
COUNT_IN_CPP = rb"""#include <iostream>
#include <omp.h>
#include <thread>
int main() { std::cout << std::thread::hardware_concurrency() << ' ' << omp_get_max_threads(); }
"""

needs_two_cpus = pytest.mark.skipif(len(HERE) < 2, reason="no limit is below this machine's CPUs")


def machine_of(*cores):
    files = {"possible": "all of them"}
    for threads in cores:
        for cpu in threads:
            files[f"cpu{cpu}/topology/thread_siblings_list"] = cpu_list(threads)
            files[f"cpu{cpu}/cache/index0/size"] = "48K"
    return Machine(sorted(cpu for threads in cores for cpu in threads), files)


def affinity(server):
    return json.loads(server.execute("import os; print(sorted(os.sched_getaffinity(0)))"))


@pytest.mark.parametrize(
    "cores",
    [[(n, n + 16) for n in range(16)], [(n, n + 1) for n in range(0, 32, 2)]],
    ids=["threads far apart", "threads side by side"],
)
def test_learners_share_a_core_last_and_each_has_whole_ones_to_count(cores):
    machine, load = machine_of(*cores), Counter()
    for learner in range(1, 25):
        cpus = machine.choose(4, load)
        load.update(cpus)
        assert sum(bool({*cpus} & {*threads}) for threads in cores) == 4
        on_cores = [sum(load[cpu] for cpu in threads) for threads in cores]
        assert max(on_cores) == -(-learner * 4 // 16) and max(load.values()) == -(
            -learner * 4 // 32
        )


def test_a_limit_above_the_cores_takes_their_second_threads():
    machine = machine_of((0, 2), (1, 3))
    assert (machine.choose(3, {}), machine.choose(9, {})) == ([0, 1, 2], [0, 1, 2, 3])


def test_other_cpus_look_offline_but_the_first_still_describes_its_caches():
    assert machine_of((0,), (1,), (2,), (3,)).with_only([2]) == {
        "possible": "all of them",
        "online": "2\n",
        "offline": "0-1,3\n",
        **{f"cpu{cpu}/online": "0\n" for cpu in (0, 1, 3)},
        "cpu0/cache/index0/size": "48K",
        "cpu2/online": "1\n",
        "cpu2/cache/index0/size": "48K",
        "cpu2/topology/thread_siblings_list": "2",
    }


@needs_two_cpus
@pytest.mark.parametrize(
    ("given", "threads"),
    [
        ({"CPU_LIMIT": "0.5"}, "1 1"),
        ({"CPU_LIMIT": "1.0", "OMP_NUM_THREADS": "7"}, "7 1"),
        ({"CPU_LIMIT": str(len(HERE))}, "None None"),
        ({}, "None None"),
    ],
)
def test_variables_size_thread_pools_only_where_nothing_else_does(given, threads):
    code = """import os; from ach_hub.server.cores import limit_threads; limit_threads()
print(*map(os.getenv, ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"]))"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=given) == f"{threads}\n".encode()
    )


@needs_two_cpus
@pytest.mark.docker
@pytest.mark.slow
def test_containers_count_their_own_cpus_and_are_spread(engine, repository, run_hub):
    bounds = f'c.DockerSpawner.extra_host_config = {{"cpuset_cpus": "{HERE[-2]},{HERE[-1]}"}}'
    hub = run_hub(repository, "docker", config=ONE_CPU + bounds)
    with ThreadPoolExecutor(2) as threads:
        ada, bo = threads.map(lambda user: hub.server(user).start(), ["ada", "bo"])
    assert [json.loads(each.execute(COUNT)) for each in (ada, bo)] == [ONE_OF_EACH] * 2
    first, second = sorted((ada, bo), key=affinity)
    assert affinity(first) + affinity(second) == HERE[-2:]
    assert ada.shell("echo ${OMP_NUM_THREADS-unset}") == "unset"  # Lessons choose their own.
    assert "denied" in ada.shell("echo 0-99 >/sys/devices/system/cpu/online")

    second.stop()
    hub.halt()
    hub.start()
    assert affinity(second.start()) == HERE[-1:]
    first.stop(), second.stop()
    assert all(
        volume.attrs["Labels"].keys() & {"ach-hub.hub", "ach-hub.runtime"}
        for volume in engine.volumes.list()
    )


@needs_two_cpus
@pytest.mark.image(images.PARALLEL)
@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.slow]),
        pytest.param("kubernetes", marks=pytest.mark.kubernetes),
    ],
    indirect=True,
)
def test_compilers_and_libraries_size_their_work_by_the_limit(backend, repository, run_hub):
    config = f'c.Catalog.overrides = {{"*": {{"cpus": 1, "image": "{images.PARALLEL}"}}}}'
    hub = run_hub(repository, backend, config=config)
    for user in ("ada", "bo"):
        server = hub.server(user).start(gpus=0)
        assert json.loads(server.execute(COUNT)) == ONE_OF_EACH
        server.write("count.cpp", COUNT_IN_CPP)
        assert server.shell("g++ -fopenmp $ACH_WORKSPACE/count.cpp && ./a.out") == "1 1"
        pools = "print(numba.get_num_threads(), *{p['num_threads'] for p in threadpool_info()})"
        assert server.execute(f"import numba; from threadpoolctl import *; {pools}") == "1 1"
        # One rank, which is not pinned more narrowly than the server.
        where = "grep Cpus_allowed_list /proc/self/status"
        assert server.shell(f"mpirun {where}") == server.shell(where)
