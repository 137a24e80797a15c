"""What the hub tells a job. It arrives as JSON on standard input, so no shell ever reads it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Order:
    seat: str
    secret: str  # with which the hub controls the job. It stays outside the container.
    command: list[str]
    variables: dict[str, str]
    python: list[str]  # a command that runs the image's own Python
    bundle: str  # the file with our runtime and the site's packages
    runtime: str  # where `command` and `variables` expect the bundle's files
    # Folders on the shared file system, by where the container has them.
    own_folders: dict[str, str]  # The job makes these.
    shared_folders: dict[str, str]  # read-only
    has_gpus: bool
    image: str  # empty for the site's modules
    apptainer: str
    private_network: bool
    web_proxy: str
    allowed_hosts: list[str]
