"""A deadline keeps work on every back end, from servers that run and from those that don't."""

import io
import zipfile

from ..rigs.backends import on_each
from ..rigs.classes import Caller
from ..rigs.needs import eventually
from ..rigs.repository import LESSON
from ..rigs.term import hand_in

OWN = LESSON.replace("01__adding.ipynb", "mine.cu")


@on_each(slow=["docker"])
def test_a_deadline_keeps_everyones_version(backend, repository, run_hub):
    hub = run_hub(repository, backend)
    teacher = Caller(hub)
    teacher.create("term", roster=["ada", "bo", "cy"], gpus=0)
    ada, bo = (hub.server(name).start(**{"class": "term"}) for name in ("ada", "bo"))
    for server in (ada, bo):
        server.answer(LESSON, f"by {server.user}")
    ada.write(OWN, b"// mine")
    bo.shell(f"ln -s /etc/passwd {bo.session['workspace']}/{OWN}")
    bo.stop()

    past = [{"lesson": LESSON, "deadline": "2020-01-01 12:00"}]
    notes = teacher("PUT", "/term/timetable", time_zone="UTC", lessons=past)["notes"]
    assert "These deadlines have passed" in notes[0]
    eventually(lambda: len(teacher("GET", "/term/hand-ins")["hand_ins"]) == 3, 180)
    kept = {each["learner"]: each for each in teacher("GET", "/term/hand-ins")["hand_ins"]}
    assert [kept[name]["state"] for name in ("ada", "bo", "cy")] == ["kept", "kept", "empty"]
    assert (kept["ada"]["left_out"], kept["bo"]["left_out"]) == ([], [f"{OWN}: a link"])

    ada.answer(LESSON, "afterwards")
    assert ada.request("POST", "ach/api/hand-ins", json={"path": LESSON}).status_code == 403
    late = hand_in(ada, LESSON).json()["receipt"]
    assert late["late"] and late["digest"] != kept["ada"]["digest"]
    data = teacher.request("GET", "api/classes/term/hand-ins.zip").content
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in ("ada", "bo"):
            text = archive.read(f"learners/{name}/{kept[name]['id']}/{LESSON}").decode()
            assert f"by {name}" in text and "afterwards" not in text
        assert b"afterwards" in archive.read(f"learners/ada/{late['id']}-late/{LESSON}")
        assert archive.read(f"learners/ada/{kept['ada']['id']}/{OWN}") == b"// mine"
