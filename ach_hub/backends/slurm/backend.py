"""The Slurm back end's entry point."""

from typing import cast

from traitlets.config import Config

from ...base.errors import AchError
from ...classroom.classroom import Classroom
from ...launch.host import Host
from ..base import Backend
from ..findings import Results
from ..volumes import Volumes
from .checks import check_all
from .commands import hub_account
from .host import SlurmHost

MAX_STREAMERS = 10_000  # Each takes its memory from its own job's.
# What Slurm decides, by section and setting, and what to do in its place.
NOT_HERE = {
    ("GpuPool", "gpus"): "Slurm assigns GPUs, as c.SlurmHost.gres says",
    ("GpuPool", "reserved_seats"): "Give the class a reservation",
    ("GpuPool", "exclude"): "Drain the node in Slurm",
    ("Lending", "cards"): "The cards are Slurm's already",
}
UNCONTAINED = (
    "Servers run without containers, so a course's code and a visiting instructor have all the "
    "rights of a learner's account on the cluster."
)


class WorkLeftOut(Volumes):
    left_out = "Learners' work is not in it. The site's backup of c.SlurmHost.work_folder has that."


class SlurmBackend(Backend):
    spawner = "ach-slurm"
    host_class = SlurmHost
    variable_prefixes = ("SLURM_CONF", "APPTAINER_", "SINGULARITY_", "TMPDIR")

    def read_config(self, c: Config) -> None:
        c.GpuPool.setdefault("gpus", [])  # The hub's own machine may have some.
        c.GpuPool.scheduled, c.GpuPool.claims_folder = True, ""
        c.Turn.mode = "off"  # Video goes by WebSocket, through the hub's one port.
        c.Streamers.setdefault("max_running", MAX_STREAMERS)

    def check_config(self, c: Config) -> None:
        for (section, name), advice in NOT_HERE.items():
            if c[section].get(name):
                raise AchError(f"c.{section}.{name} doesn't work with ach-slurm. {advice}.")
        if c.GpuPool.get("seats_per_gpu", 1) != 1:
            raise AchError(
                "On Slurm, shards or MIG share a GPU, not c.GpuPool.seats_per_gpu. Name them in "
                "c.SlurmHost.gres."
            )
        project = c.SlurmHost.get("project_account") or hub_account()
        if project == "root":
            raise AchError(
                "Learners' jobs must not run as root. Run the hub as an ordinary user, or set "
                "c.SlurmHost.project_account."
            )
        has_project = project != hub_account()
        if _is_uncontained(c) and not (c.SlurmHost.get("learners_group") and has_project):
            raise AchError(
                "Without Apptainer, only Unix accounts keep learners apart, and away from the hub. "
                "Set c.SlurmHost.learners_group, and a c.SlurmHost.project_account that is not the "
                "hub's own."
            )

    def warnings(self, c: Config) -> list[str]:
        return [UNCONTAINED] * _is_uncontained(c)

    def checks(self, classroom: Classroom, reason: str) -> Results:
        host = cast(SlurmHost, classroom.host)
        return check_all(classroom, host, lambda: self.hub_address(classroom.config))

    def volumes(self, host: Host) -> Volumes:
        return WorkLeftOut()


def _is_uncontained(c: Config) -> bool:
    return bool(c.SlurmHost.get("modules") or c.SlurmHost.get("python_environment"))
