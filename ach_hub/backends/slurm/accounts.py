"""Which Unix account a job runs as. Look-ups may ask a directory server, so they block."""

import grp
import os
import pwd
from dataclasses import dataclass

from ...base.errors import AchError
from ...classes.logins import is_guest


@dataclass(frozen=True)
class Accounts:
    project: str
    group: str  # whose members have jobs of their own, if any do

    def of_user(self, user: str) -> str:
        return user if not is_guest(user) and self._is_member(user) else self.project

    def is_ours(self, account: str) -> bool:
        """Whether the hub may have submitted a job as that account."""
        return account == self.project or self._is_member(account)

    def _is_member(self, name: str) -> bool:
        if not self.group:
            return False
        try:
            group = grp.getgrnam(self.group).gr_gid
        except KeyError:
            raise AchError(
                f"The hub's machine has no group {self.group}. The operator can check "
                "c.SlurmHost.learners_group."
            ) from None
        try:
            entry = pwd.getpwnam(name)
        except (KeyError, ValueError):
            return False
        # A directory may ignore letter case. The hub's own account has everyone's secrets.
        is_plain = entry.pw_name == name and entry.pw_uid not in (0, os.getuid())
        return is_plain and name != self.project and group in os.getgrouplist(name, entry.pw_gid)


def exists(account: str) -> bool:
    try:
        return bool(pwd.getpwnam(account))
    except KeyError:
        return False


def home_of(account: str) -> str:
    try:
        return pwd.getpwnam(account).pw_dir
    except KeyError:
        raise AchError(f"The hub's machine has no account {account}. Tell the operator.") from None
