# The hub's settings under Compose. docs/configuration.md lists them all.
# After a change: docker compose restart hub. Learners' servers go on.
import os
from pathlib import Path

c = get_config()  # noqa: F821
here = Path(__file__).parent

c.JupyterHub.port = int(os.environ.get("ACH_PORT", 8000))

# With a certificate and its key beside this file, the hub serves HTTPS itself. Otherwise it
# listens on loopback, behind Caddy or a proxy of your own.
if (here / "hub.crt").exists() or (here / "hub.key").exists():
    c.JupyterHub.ip = "0.0.0.0"
    c.JupyterHub.ssl_cert, c.JupyterHub.ssl_key = str(here / "hub.crt"), str(here / "hub.key")
elif (address := os.environ.get("ACH_ADDRESS") or "localhost") != "localhost":
    c.JupyterHub.public_url = f"https://{address}"

c.Catalog.repositories = [os.environ["ACH_REPOSITORY"]]

c.Turn.secret = os.environ["ACH_TURN_SECRET"]
c.Turn.port = int(os.environ.get("ACH_TURN_PORT", 3478))

# How many learners share each GPU.
c.GpuPool.seats_per_gpu = 1
