"""The labels by which a hub knows its containers, pods, networks, volumes and images."""

HUB_LABEL = "ach-hub.hub"
SEAT_LABEL = "ach-hub.seat"
USER_LABEL = "ach-hub.user"
TOOL_LABEL = "ach-hub.streamer"
TUTORIAL_LABEL = "ach-hub.tutorial"
COLLECTOR_LABEL = "ach-hub.collector"
GUARD_LABEL = "ach-hub.keeper"  # Its value is the hub's name.
CLASS_LABEL = "ach-hub.class"
VARIANT_LABEL = "ach-hub.variant"
BUILD_LABEL = "ach-hub.build"
COMMIT_LABEL = "org.opencontainers.image.revision"
HOME_LABEL = "ach-hub.home"
UNUSED_LABEL = "ach-hub.unused"  # On a claim that nothing has run on: the seat that made it.
PULL_LABEL = "ach-hub.pull"
PLACEHOLDER_LABEL = "ach-hub.placeholder"
INSTANCE_LABEL = "ach-hub.instance"
