"""A real OpenID Connect provider, npm's oidc-provider, with its development login page."""

import contextlib
import json
import subprocess

from ach_hub.base.ports import free_port, is_free

from .needs import eventually, program
from .tools import CACHE

FOLDER = CACHE / "tools" / "oidc-provider"
SERVER = """
import Provider from "oidc-provider";
const { port, callback, groups } = JSON.parse(process.argv[1]);
new Provider(`http://idp.localhost:${port}`, {
  clients: [{ client_id: "hub", client_secret: "secret", redirect_uris: [callback] }],
  claims: { openid: ["sub"], profile: ["preferred_username", "groups"] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, preferred_username: sub, groups: groups[sub] ?? ["students"] }),
  }),
}).listen(port, "127.0.0.1");
"""


class Provider:
    def __init__(self):
        self.port = port = free_port("127.0.0.1")
        self.config = f"""
c.JupyterHub.authenticator_class = "generic-oauth"
c.GenericOAuthenticator.login_service = "the university"
c.GenericOAuthenticator.client_id, c.GenericOAuthenticator.client_secret = "hub", "secret"
c.GenericOAuthenticator.authorize_url = "http://idp.localhost:{port}/auth"
c.GenericOAuthenticator.token_url = "http://127.0.0.1:{port}/token"
c.GenericOAuthenticator.userdata_url = "http://127.0.0.1:{port}/me"
c.GenericOAuthenticator.basic_auth = True
c.GenericOAuthenticator.scope = ["openid", "profile"]
c.GenericOAuthenticator.username_claim = "preferred_username"
c.GenericOAuthenticator.manage_groups = True
c.GenericOAuthenticator.auth_state_groups_key = "oauth_user.groups"
c.GenericOAuthenticator.allowed_groups = {{"students", "instructors"}}
"""

    @contextlib.contextmanager
    def running(self, hub, groups):
        if not (FOLDER / "node_modules/oidc-provider").exists():
            install = [program("npm"), "install", "--prefix", FOLDER, "oidc-provider@9"]
            subprocess.run(install, check=True, capture_output=True)
        settings = {"port": self.port, "callback": f"{hub.url}hub/oauth_callback", "groups": groups}
        command = [program("node"), "--input-type=module", "-e", SERVER, json.dumps(settings)]
        with subprocess.Popen(command, cwd=FOLDER) as process:
            try:
                eventually(lambda: not is_free("127.0.0.1", self.port))
                yield
            finally:
                process.terminate()


def sign_in(page, user):
    """From the hub's login page."""
    page.get_by_role("button", name="Sign in with the university").click()
    page.fill("[name=login]", user)
    page.fill("[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
