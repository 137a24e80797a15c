"""What is known of NVIDIA's streamer images. It comes from programs that drive them."""

from .desktop import USER

# Those that upstream has named.
KNOWN_TAGS = {"nsys": ("2025.3.1", "2026.1.1"), "ncu": ("2025.4.1", "2026.2.1")}

# Selkies 1.x prefers this file to all its other settings, the public STUN host among them.
ICE_FILE, NO_ICE_SERVERS = "/tmp/rtc.json", '{"iceServers": []}'


def tag_of(image: str) -> str:
    """Return an image's tag, or nothing if its name has none."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def variables(port: int, password: str, turn: dict[str, str]) -> dict[str, str]:
    """Return the variables of every known release. An image ignores the others'."""
    given = {
        "HTTP_PORT": str(port),
        "HOST_IP": "0.0.0.0",
        "WEB_USERNAME": USER,
        "WEB_PASSWORD": password,
        "SELKIES_TURN_HOST": "127.0.0.1",
        **turn,
    }
    # The desktop runs in a login of its own. Newer images pass on the variables in this list.
    return given | {"NSIGHT_PASSTHROUGH_ENV_VARS": ",".join(["DEVTOOL_CMD", *given])}


def turn_variables(host: str, port: int, password: str) -> dict[str, str]:
    """Set up a streamer's own TURN server. Newer images tell browsers of CLIENT_TURN_*."""
    server = {"TURN_PORT": str(port), "TURN_USERNAME": USER, "TURN_PASSWORD": password}
    client = {f"CLIENT_{name}": value for name, value in server.items()}
    return server | client | {"SELKIES_TURN_HOST": host, "CLIENT_TURN_HOST": host}
