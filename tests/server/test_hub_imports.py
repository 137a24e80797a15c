import subprocess
import sys

CHECK = """
import sys
from ach_hub.server.hub_imports import import_single_user_server
import_single_user_server()
import ach_hub.server.extension, ach_hub.server.logins
print(sorted({"sqlalchemy", "alembic", "jupyterhub.orm"} & {*sys.modules}))

from jupyterhub import scopes
held = scopes.orm.User
import jupyterhub.orm, sqlalchemy
print(held is jupyterhub.orm.User, scopes.sa.Column is sqlalchemy.Column)
"""


def test_a_server_loads_no_database_and_can_still_have_one():
    said = subprocess.run([sys.executable, "-c", CHECK], capture_output=True, text=True)
    assert said.stdout == "[]\nTrue True\n", said.stderr
