"""The token or deploy key of one pasted repository, and its host's ssh key. It blocks.

Each is a file that only the hub's account can read. Git and ssh read those files themselves, so no
secret is in a process's arguments or variables, and every process sees a new token at once.
"""

import base64
import contextlib
import hashlib
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ..base.errors import AchError
from ..base.files import write_whole

TOKEN, KEY, PUBLIC_KEY, KNOWN_HOSTS = FILES = ("token", "key", "key.pub", "known_hosts")
# For a program that runs in the folder. The machine's own list of known hosts counts too.
SSH = (
    *("ssh", "-F", "/dev/null", f"-oIdentityFile={KEY}", "-oIdentitiesOnly=yes"),
    *("-oIdentityAgent=none", "-oPreferredAuthentications=publickey", "-oBatchMode=yes"),
    *(f"-oUserKnownHostsFile={KNOWN_HOSTS}", "-oStrictHostKeyChecking=accept-new"),
    *("-oUpdateHostKeys=no", "-oLogLevel=ERROR", "-oConnectTimeout=20", "-oServerAliveInterval=10"),
)


@dataclass(frozen=True)
class Access:
    folder: Path
    origin: str  # https://HOST, which alone is sent the token. It is empty for ssh.

    @property
    def has_token(self) -> bool:
        return bool(self._read(TOKEN))

    def set_token(self, typed: str) -> None:
        """Keep a token, or a user's name and a token with a colon between."""
        typed = re.sub(r"(?i)^(bearer|token)\s+", "", typed.strip().strip("\"'"))
        if not self.origin:
            raise AchError("An ssh address takes a deploy key. Leave the token out.", status=400)
        if not re.fullmatch(r"[!-~]*[!-9;-~]", typed):
            raise AchError("That is not a token. Copy it again, with nothing else.", status=400)
        user, token = typed.split(":", 1) if ":" in typed else ("", typed)
        user = user or self._user_for(token)
        write_whole(self.folder / TOKEN, f"username={user}\npassword={token}\n")

    def make_key(self) -> None:
        key = Ed25519PrivateKey.generate()
        private = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        public = key.public_key().public_bytes(
            serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        )
        write_whole(self.folder / KEY, private.decode())
        write_whole(self.folder / PUBLIC_KEY, f"{public.decode()} ach-hub")

    @property
    def public_key(self) -> str | None:
        return self._read(PUBLIC_KEY) or None

    @property
    def host_key(self) -> str | None:
        """The fingerprint of the key that the host showed at the first connection."""
        if len(words := self._read(KNOWN_HOSTS).split()) < 3:
            return None
        digest = hashlib.sha256(base64.b64decode(words[2])).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"

    def forget_host_key(self) -> None:
        (self.folder / KNOWN_HOSTS).unlink(missing_ok=True)

    def copy_from(self, other: "Access") -> None:
        for name in FILES:
            if text := other._read(name):
                write_whole(self.folder / name, text)

    def git_settings(self) -> dict[str, str]:
        settings = {"core.sshCommand": shlex.join(SSH)}
        if self.has_token:
            helper = f"!f() {{ cat {shlex.quote(str(self.folder / TOKEN))}; }}; f"
            settings[f"credential.{self.origin}.helper"] = helper
        return settings

    def header(self) -> dict[str, str]:
        return {"Authorization": f"Basic {self._basic()}"} if self.has_token else {}

    def redact(self, text: str) -> str:
        """Take the token out of what a host has said."""
        if login := self._login():
            for secret in (self._basic(), login[1], quote(login[1], safe="")):
                text = text.replace(secret, "***")
        return text

    def _user_for(self, token: str) -> str:
        """Most hosts take any name. Bitbucket has one for accounts' tokens, and one for others."""
        if self.origin != "https://bitbucket.org":
            return "x-access-token"
        return "x-bitbucket-api-token-auth" if token.startswith("ATAT") else "x-token-auth"

    def _login(self) -> list[str]:
        return [line.partition("=")[2] for line in self._read(TOKEN).splitlines()]

    def _basic(self) -> str:
        return base64.b64encode(":".join(self._login()).encode()).decode()

    def _read(self, name: str) -> str:
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / name).read_text()
        return ""
