"""JupyterLab's scripts come from one address, and never from another learner's server."""

import json
import re
from urllib.parse import urljoin

import pytest
import requests
from playwright.sync_api import expect

from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import eventually

DOCKER = pytest.param("docker", marks=pytest.mark.docker)


def page_of(server):
    text = server.request("GET", "lab").text
    config = json.loads(re.search(r'type="application/json">(.*?)</script>', text, re.DOTALL)[1])
    root = urljoin(server.hub.url, config["fullLabextensionsUrl"])
    loads = {
        x["name"]: urljoin(f"{root}/{x['name']}/", x["load"])
        for x in config["federated_extensions"]
    }
    return urljoin(server.hub.url, re.search(r'src="(.*?)"', text)[1]), loads


@pytest.mark.parametrize("backend", ["local", DOCKER], indirect=True)
def test_learners_share_one_compressed_copy_that_never_changes(backend, repository, run_hub):
    hub = run_hub(repository, backend)
    ada = hub.server("ada").start(tutorial="vectors")
    own, _ = page_of(ada)
    assert "/user/ada/" in own and requests.get(own).headers["Content-Encoding"] == "gzip"
    assert "Content-Encoding" not in ada.request("GET", "lab").headers  # It holds a token.
    assert ada.get("api/nbconvert")["html"] == {"output_mimetype": "text/html"}
    eventually(lambda: [*hub.state.glob("lab-assets/*.zip")])

    bo = hub.server("bo").start(tutorial="vectors")
    main, loads = page_of(bo)
    answer = requests.get(main)
    assert answer.content == requests.get(own).content
    assert answer.headers["Content-Encoding"] == "gzip"
    assert "immutable" in answer.headers["Cache-Control"]
    assert requests.get(main, headers={"Accept-Encoding": ""}).content == answer.content
    assert all("/services/ach/lab/" in url for url in (main, *loads.values()))
    assert all(requests.get(url).ok for url in loads.values())
    for path in ("index.html", "missing.js", "%2E%2E/%2E%2E/settings.json"):
        assert requests.get(f"{main.rpartition('/')[0]}/{path}").status_code == 404

    about = {"name": "own", "version": "1", "jupyterlab": {"_build": {"load": "static/own.js"}}}
    folder = "~/.local/share/jupyter/labextensions/own"
    bo.shell(f"mkdir -p {folder} && echo '{json.dumps(about)}' > {folder}/package.json")
    assert page_of(bo) == (
        main,
        loads | {"own": f"{hub.url}user/bo/lab/extensions/own/static/own.js"},
    )


@pytest.mark.browser
def test_the_waiting_page_fetches_what_lab_will_ask_for(repository, gpus, run_hub, learner):
    hub = run_hub(repository, "local", env=gpus, config=ANSWER_AT_ONCE)
    holder = hub.server("holder").start(tutorial="vectors", gpus=2)
    eventually(lambda: [*hub.state.glob("lab-assets/*.zip")])
    # The first document doesn't wait for Lab to save its layout, which here it never can.
    learner.page.route("**/api/workspaces/*", lambda x: x.request.method == "PUT" or x.continue_())
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-gpus=0", "ada")
    learner.sees_heading("Adding")

    bo = learner.classmate()
    bo.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors", "bo")
    expect(bo.page.locator("#ach-queue")).to_be_visible()
    expect(bo.page.locator("link[rel=prefetch][href*=jlab_core]")).to_be_attached()
    holder.stop()
    bo.sees_heading("Adding")
    sent = dict(
        bo.page.evaluate(
            "performance.getEntriesByType('resource').map(x => [x.name, x.transferSize])"
        )
    )
    assert [size for url, size in sent.items() if "jlab_core" in url] == [0]
    assert not [url for url in sent if "/static/lab/" in url or "/api/build" in url]
