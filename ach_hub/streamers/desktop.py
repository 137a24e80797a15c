"""Our own streamer: an X server, an Nsight GUI and Selkies. It ends when any of them does.

`images/streamer`, the local back end and Slurm's jobs run this file alone, so it imports only the
standard library. The variable ACH_DESKTOP holds its `Settings`, as JSON.
"""

import base64
import contextlib
import hashlib
import hmac
import json
import os
import re
import secrets
import shutil
import signal
import struct
import subprocess
import sys
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from socketserver import BaseServer, UnixStreamServer
from typing import Any
from urllib.parse import quote

SETTINGS_VARIABLE = "ACH_DESKTOP"
USER = "ach"
LARGEST_SCREEN = "3840x2160x24"

SELKIES_OPTIONS = {
    "use_cpu": "true",
    "auto_gpu": "false",
    "framerate": "15",
    "video_streaming_mode": "false",  # A still screen costs nothing.
    "enable_dual_mode": "false",
    "enable_resize": "true",
    "webrtc_ice_lite": "true",  # Only the browser needs STUN or TURN.
    "audio_enabled": "false",
    "microphone_enabled": "false",
    "webcam_enabled": "false",
    "gamepad_enabled": "false",
    "printing_enabled": "false",
    "file_transfers": "none",
    "enable_clipboard": "out",  # Reading the learner's clipboard would make the browser ask.
    "enable_sharing": "false",
    "second_screen": "false",
    "ui_show_sidebar": "false",
}

# Not every nsys-ui has --fullscreen, and it ends on an option that it doesn't know.
OPENBOX_CONFIG = """<openbox_config xmlns="http://openbox.org/3.4/rc"><applications>
  <application type="normal" title="*Nsight Systems*"><fullscreen>yes</fullscreen></application>
</applications></openbox_config>"""


@dataclass(frozen=True)
class Settings:
    tool: str
    transport: str  # "webrtc" or "websocket"
    address: str  # an IP address, or a folder in which each port is a Unix socket
    port: int
    control_port: int
    password: str
    folder: str  # where the GUI's file dialogs start
    report: str | None
    version: str  # changes when the report is written anew
    opening: str  # changes when the learner opens it again

    def socket(self, port: int) -> str:
        return f"{self.address}/{port}" if self.address.startswith("/") else ""


class Gui:
    """The Nsight window, and the reports that it has open."""

    _opening: str
    _versions: dict[str | None, str]

    def __init__(self, settings: Settings) -> None:
        has_own_gui = settings.tool == "nsys" and shutil.which("nsys-ui")
        self.program = "nsys-ui" if has_own_gui else "ncu-ui"
        self.version = version_of(self.program)
        answer_first_run_questions(self.program, self.version, settings.folder)
        # Without a key of its own, it would hand its report to another learner's window.
        self._key = hashlib.sha256(f"{settings.folder} {settings.tool}".encode()).hexdigest()[:12]
        self._launch(settings.report, settings.version, settings.opening)

    def show(self, report: str | None, version: str, opening: str) -> bool:
        """Open a report. Return True once the window is there, and has been handed it."""
        if report is None or opening == self._opening:
            return self._has_window()
        # Nsight never reads a file twice, and only Nsight Compute takes one from outside.
        if self.program != "ncu-ui" or self._versions.get(report, version) != version:
            _end(self.process)
            self._launch(report, version, opening)
            return False
        if not self._has_window():
            return False
        subprocess.run(self._command(report), timeout=30)
        self._opening, self._versions[report] = opening, version
        return True

    def _launch(self, report: str | None, version: str, opening: str) -> None:
        self.process = _start(self._command(report))
        self._opening, self._versions = opening, {report: version}
        self._drawn = False

    def _command(self, report: str | None) -> list[str]:
        shared = ["--shared-instance", "1", "--shared-instance-key", self._key]
        own = ["--fullscreen", *shared] if self.program == "ncu-ui" else []
        return [self.program, "--no-splash", *own, *([report] if report else [])]

    def _has_window(self) -> bool:
        # By class too, so that the learner can answer a dialog that we don't know.
        search = ["xdotool", "search", "--onlyvisible", "--name", "--class", "Nsight"]
        self._drawn = self._drawn or subprocess.run(search, capture_output=True).returncode == 0
        return self._drawn


def control_server(settings: Settings, gui: Gui) -> BaseServer:
    """PUT {"report", "version", "opening"} shows a report. Repeat it until it is "shown"."""
    login = base64.b64encode(f"{USER}:{settings.password}".encode())

    class Control(BaseHTTPRequestHandler):
        timeout = 5

        def do_PUT(self) -> None:
            if not hmac.compare_digest(
                self.headers.get("Authorization", "").encode(), b"Basic " + login
            ):
                self.send_error(HTTPStatus.UNAUTHORIZED)
                return
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            shown = gui.show(request["report"], request["version"], request["opening"])
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            reply = {"shown": shown, "program": gui.program, "version": gui.version}
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *args: Any) -> None:
            """Log no requests, since the log is shown to the learner when a start fails."""

    server: BaseServer
    if path := settings.socket(settings.control_port):
        server = UnixStreamServer(path, Control)
    else:
        server = HTTPServer((settings.address, settings.control_port), Control)
    server.timeout = 0.5
    return server


def start_display(home: Path) -> "subprocess.Popen[bytes]":
    # On the local back end, the machine's other users could otherwise connect to it.
    fields = [b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16)]
    authority = home / ".Xauthority"
    authority.write_bytes(b"\xff\xff" + b"".join(struct.pack("!H", len(f)) + f for f in fields))
    options = ["-screen", "0", LARGEST_SCREEN, "-nolisten", "tcp", "-noreset", "-s", "0"]
    command = ["Xvfb", "-displayfd", "1", "-auth", str(authority), *options]
    display = _start(command, stdout=subprocess.PIPE)
    assert display.stdout
    if not (number := display.stdout.readline().decode().strip()):
        sys.exit("Xvfb did not start.")
    os.environ.update(DISPLAY=f":{number}", XAUTHORITY=str(authority))
    # Until the browser gives its own size. The GUI is slow to lay itself out on the largest.
    subprocess.run(["selkies", "resize", "1280x720"], capture_output=True)
    return display


def start_window_manager(home: Path) -> "subprocess.Popen[bytes]":
    config = home / "openbox.xml"
    config.write_text(OPENBOX_CONFIG)
    return _start(["openbox", "--config-file", str(config)], stderr=subprocess.DEVNULL)


def start_selkies(settings: Settings, home: Path) -> "subprocess.Popen[bytes]":
    # Whatever else it is told, Selkies adds public STUN hosts unless it has this file.
    ice = home / "ice.json"
    ice.write_text('{"iceServers": []}')
    options = SELKIES_OPTIONS | {
        "mode": "webrtc" if settings.transport == "webrtc" else "websockets",
        "basic_auth_user": USER,
        "basic_auth_password": settings.password,
        "rtc_config_json": str(ice),
    }
    if path := settings.socket(settings.port):
        options["unix_socket"] = path
    else:
        options |= {"addr": settings.address, "port": str(settings.port)}
    variables = {f"SELKIES_{name.upper()}": value for name, value in options.items()}
    return _start(["selkies"], env=os.environ | variables)


def version_of(gui: str) -> str:
    """Ask the profiler beside a GUI for the version, which the GUI doesn't print."""
    beside = os.pathsep.join([os.path.dirname(shutil.which(gui) or ""), *os.get_exec_path()])
    if not (profiler := shutil.which(gui.removesuffix("-ui"), path=beside)):
        return ""
    about = subprocess.run([profiler, "--version"], capture_output=True, text=True).stdout
    match = re.search(r"\d{4}(?:\.\d+){2,3}", about)
    return match[0] if match else ""


def answer_first_run_questions(gui: str, version: str, folder: str) -> None:
    """Write the settings that answer Nsight's first-run dialogs, which would block it."""
    product = f"NVIDIA Nsight {'Systems' if gui == 'nsys-ui' else 'Compute'}"
    # Nsight Compute files the answer under all four numbers, and Nsight Systems under three.
    versions = sorted({version, ".".join(version.split(".")[:3])})
    asked = [f"AskedFor_{quote(product)}_{each}=HasAsked" for each in versions]
    lines = [
        "[CorePlugin.Privacy]",
        *asked,
        "CorePlugin.AllowAnalytics=false",
        "[CorePlugin.Environment]",
        f"CorePlugin.DefaultDocumentsFolder={json.dumps(folder, ensure_ascii=False)}",
        "CorePlugin.ShowVersionUpdateNotifications=false",
        "[QuadDPlugin.OptionsPreset]",
        *(f"QuadDPlugin.{line}" for line in asked),
    ]
    file = Path.home() / f".config/NVIDIA Corporation/{product}.ini"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join([*lines, ""]), encoding="utf-8")


def _start(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)


def _end(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def main() -> None:
    if SETTINGS_VARIABLE not in os.environ:
        sys.exit("This is ach-hub's own streamer. Name its image in c.Streamers.image.")
    settings = Settings(**json.loads(os.environ.pop(SETTINGS_VARIABLE)))
    os.umask(0o022)  # Selkies ignores a config file that others can write.
    home = Path.home()
    # The last one leaves out the crash reporter, which would wait on a dialog.
    os.environ.update(TMPDIR=str(home), XDG_RUNTIME_DIR=str(home), NV_AGORA_FORCE_BREAKPAD="-1")
    parts = {
        "The X server": start_display(home),
        "The window manager": start_window_manager(home),
    }
    gui = Gui(settings)
    parts["Selkies"] = start_selkies(settings, home)
    control = control_server(settings, gui)
    while True:
        control.handle_request()
        for name, process in (parts | {"Nsight": gui.process}).items():
            if (status := process.poll()) is not None:
                sys.exit(f"{name} ended with status {status}.")


if __name__ == "__main__":
    main()
