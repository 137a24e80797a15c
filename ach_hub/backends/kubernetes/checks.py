"""Checks what the hub may do in its cluster."""

import asyncio
from collections.abc import Iterator

from ...classroom.classroom import Classroom
from ..findings import Finding, failure, ok, warning
from .host import KubernetesHost

NEEDED = {  # verbs, by API group and resource
    ("", "pods"): ("get", "list", "watch", "create", "delete"),
    ("", "pods/log"): ("get",),
    ("", "events"): ("list",),
    ("", "persistentvolumeclaims"): ("list", "create", "patch", "delete"),
    ("apps", "daemonsets"): ("get", "list", "create", "delete"),
    ("networking.k8s.io", "networkpolicies"): ("create",),
}


def check_cluster(classroom: Classroom, host: KubernetesHost) -> Iterator[Finding]:
    async def lacking() -> list[str]:
        return [
            f"{verb} {resource}"
            for (group, resource), verbs in NEEDED.items()
            for verb in verbs
            if not await host.cluster.may(verb, group, resource)
        ]

    if acts := asyncio.run(lacking()):
        fix = "Apply deploy/kubernetes, in the hub's namespace."
        yield failure(f"In {host.namespace}, the hub may not: {', '.join(acts)}.", fix)
    else:
        yield ok(f"The hub has the rights that it needs in {host.namespace}.")
    if host.gpu_count:
        yield ok(f"It asks for up to {host.gpu_count} of {host.gpu_resource}.")
    else:
        yield warning("Everyone works on the CPU.", "Set c.KubernetesHost.gpu_count.")
    if not classroom.turn.shared:
        yield warning("NVIDIA's streamers have no relay.", "Set c.Turn.secret and c.Turn.host.")
