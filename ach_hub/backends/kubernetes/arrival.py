"""A server's init container: it fetches the runtime and data from the hub, and checks the image.

Its text is handed to the tutorial image's own Python, whatever version that is.
Its arguments are where the runtime goes, and where the learner's volumes are.
"""

import os
import subprocess
import sys
import tarfile
import time
from http.client import HTTPException
from pathlib import Path
from urllib import request

FOLDER = "files"  # A volume's top belongs to root, and Git refuses such a checkout.
CPUS = "cpus"  # In the runtime: what the server sees of the node's CPUs.
DATA = "data"  # In the runtime: the course's data sets.
DATA_KEYS = "ACH_DATA_KEYS"
NO_HUB, NO_VOLUME = 75, 74
PATIENCE = 30


def fetch(route: str, folder: str) -> None:
    login = {"Authorization": "Bearer " + os.environ["JUPYTERHUB_API_TOKEN"]}
    wanted = request.Request(os.environ["ACH_SERVICE_URL"] + route, headers=login)
    direct, deadline = request.build_opener(request.ProxyHandler({})), time.monotonic() + PATIENCE
    while True:
        try:
            with tarfile.open(fileobj=direct.open(wanted, timeout=PATIENCE), mode="r|*") as tar:
                tar.extraction_filter = lambda member, path: member
                return tar.extractall(folder)
        except (OSError, tarfile.TarError, HTTPException) as error:
            if time.monotonic() > deadline:
                print(wanted.full_url, error)
                sys.exit(NO_HUB)
            time.sleep(1)


def main(runtime: str, *volumes: str) -> None:
    try:
        for volume in volumes:
            Path(volume, FOLDER).mkdir(exist_ok=True)
    except OSError as error:
        print(error)
        sys.exit(NO_VOLUME)
    fetch("api/runtime", runtime)
    for key in os.environ.get(DATA_KEYS, "").split():
        fetch("api/data/" + key, os.path.join(runtime, DATA))
    server = runtime + "/ach_hub/server/"
    status = subprocess.call([sys.executable, "-s", server + "boot.py", "--check", "--account"])
    copy_cpus = [sys.executable, "-I", server + "cores.py", os.path.join(runtime, CPUS)]
    sys.exit(status or subprocess.call(copy_cpus))


if __name__ == "__main__":
    main(*sys.argv[1:])
