"""Tells a learner when a report is newer than its viewer. Nsight itself may call it corrupted."""

from ..base.nsight import TOOLS, release_of
from ..launch.streamers import Plan

BUILD_ARGUMENTS = {"nsys": "NSIGHT_SYSTEMS", "ncu": "NSIGHT_COMPUTE"}


def newer_report_warning(plan: Plan, viewer_version: str) -> str | None:
    report, viewer = release_of(plan.request.recorded_by), release_of(viewer_version)
    if not (plan.request.report and _is_newer(report, viewer)):
        return None
    return (
        f"This report is from {TOOLS[plan.tool]} {report}, and the viewer here is older "
        f"({viewer}). It may show the report only in part, or call it corrupted. You can download "
        f"the report and open it in version {report} or later on your own machine. "
        f"The operator can {_upgrade(plan)}."
    )


def _is_newer(report: str, viewer: str) -> bool:
    """Whether a report is too new for a viewer. A viewer of 2026.1 opens every 2026.1.x."""
    ours, theirs = ([int(part) for part in each.split(".") if part] for each in (viewer, report))
    return theirs[: len(ours)] > ours


def _upgrade(plan: Plan) -> str:
    if not plan.own:
        return f"name a newer nsight-streamer-{plan.tool} image in c.Catalog.overrides"
    if plan.image:
        return f"rebuild the streamer's image with a newer {BUILD_ARGUMENTS[plan.tool]}"
    return f"put a newer {plan.tool}-ui on the hub's PATH"
