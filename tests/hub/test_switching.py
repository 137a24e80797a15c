"""A start that is asked for while the learner's server waits, runs or stops."""

import re
from pathlib import Path

from ..rigs.classes import Caller, log_in
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import eventually

ONE_GPU = "GPU-aaaa -1 0 23034 0 0 - NVIDIA L4\n"


def submit(browser, page, **fields):
    """Send the page's form."""
    token = re.search(r'xsrf_token: "([^"]+)"', page.text)[1]
    return browser.post(page.url, data={"_xsrf": token, **fields})


def test_only_a_confirmed_choice_that_differs_stops_a_server(repository, gpus, run_hub):
    Path(gpus["FAKE_NVML"]).write_text(ONE_GPU)
    repository.commit({"tutorials/waves/README.md": "# Waves `<img src=x>`"})
    config = f"{ANSWER_AT_ONCE}\nc.GpuPool.seats_per_gpu = 1"
    hub = run_hub(repository, "local", env=gpus, config=config, base_url="/class/")
    spawn, ada = f"{hub.url}hub/spawn", hub.server("ada")
    bo = hub.server("bo").start(tutorial="vectors")
    browser = log_in(hub, "ada", "any").browser

    def waiting():
        return [each["user"] for each in hub.pool()["queue"]]

    form = browser.get(spawn)
    for _ in range(2):  # a double click
        assert "/spawn-pending/ada" in submit(browser, form, tutorial="vectors", gpus="").url
    eventually(lambda: waiting() == ["ada"])
    assert "is starting" in browser.get(spawn).text
    page = browser.get(f"{spawn}?opt-tutorial=vectors&opt-syllabus=backwards")
    assert "Your server keeps starting" in page.text
    page = submit(browser, form, tutorial="waves", gpus="0")
    assert "your place in any queue" in page.text and "&lt;img" in page.text
    assert waiting() == ["ada"]
    submit(browser, page)
    assert ada.progress()[-1]["ready"] and waiting() == []
    first = ada.session
    assert (first["tutorial"], first["gpus"]) == ("waves", [])

    Caller(hub, "ada").join(Caller(hub).create("monday", title="Monday"))
    for query, says in {
        "opt-tutorial=waves&opt-gpus=1": "with a GPU?",
        "tutorial=vectors": "Switch to Vectors",  # as JupyterHub's older links are
        "opt-class=monday": "Switch to Monday?",
    }.items():
        assert says in browser.get(f"{spawn}?{query}").text
    for query in ("opt-tutorial=vectors&opt-gpus=9", "opt-class=other", "opt-tutorail=vectors"):
        refused = browser.get(f"{spawn}?{query}")
        assert (refused.status_code, submit(browser, refused).status_code) == (400, 400)
    following = f"/class/{ada.path}api/status"
    page = browser.get(spawn, params={"opt-tutorial": "waves", "next": following})
    assert following in [each.headers["Location"] for each in page.history]
    assert ada.session["server"] == first["server"]
    assert browser.get(f"{spawn}/bo?opt-tutorial=waves").status_code in (403, 404)
    assert bo.is_active
