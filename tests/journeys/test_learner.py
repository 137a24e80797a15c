"""What a learner does, in Chromium, from logging in to coming back."""

import pytest
from playwright.sync_api import expect

from ..rigs import images
from ..rigs.backends import on_each
from ..rigs.browser import Learner
from ..rigs.labs import OLDER_LABS, config_for_lab
from ..rigs.nsight import Tab
from ..rigs.repository import LESSON, SOLUTION, Repository, adding, git, notebook, syllabus

pytestmark = pytest.mark.browser

BACKWARDS = "tutorials/vectors/notebooks/syllabi/backwards.ipynb"
THIRD = "tutorials/vectors/notebooks/basics/02__norms.ipynb"
THREE_LESSONS = ["advanced/10__scaling.ipynb", "basics/01__adding.ipynb", "basics/02__norms.ipynb"]
SOURCE = "tutorials/vectors/notebooks/add.cu"


@on_each(slow=["local"])
def test_work_and_update_are_both_there_after_a_restart(
    backend, repository, gpus, run_hub, learner
):
    hub, page = run_hub(repository, backend, env=gpus, base_url="/class/"), learner.page
    learner.log_in(hub.url, "ada")
    room, card = (
        ("partition", "l4") if backend == "slurm" else ("2 of 2 GPU slots free", "NVIDIA L4")
    )
    expect(page.locator("#ach-form")).to_contain_text(room)
    learner.start("Vectors", "Back & Forth")
    learner.sees_heading("Back & Forth")
    expect(learner.panel.locator(".ach-lesson")).to_have_text(["Scaling", "Adding vectors"])
    expect(learner.panel).to_contain_text(card)
    learner.open("Adding vectors")
    expect(learner.run("TODO", "print(6 * 111)")).to_contain_text("666")
    learner.save()
    learner.photograph(f"lesson-{backend}")
    learner.stop(hub)

    repository.commit({LESSON: adding("print('fixed')")})
    page.click("#start")
    expect(page.locator("[name=syllabus]:enabled:checked")).to_have_value("backwards")
    page.get_by_role("button", name="Start").click()
    learner.sees_heading("Adding vectors")
    for text in ("print(6 * 111)", "666", "print('fixed')"):
        expect(learner.notebook).to_contain_text(text)


@pytest.mark.parametrize("lab", [pytest.param("", id="installed"), OLDER_LABS[0], OLDER_LABS[3]])
def test_panel_steps_through_lessons_and_changes_syllabus(repository, run_hub, learner, lab):
    hub = run_hub(repository, "local", config=lab and config_for_lab(lab))
    page, panel = learner.page, learner.panel
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=backwards", "ada")
    learner.sees_heading("Back & Forth")
    expect(panel).to_contain_text("This hub has no GPU")
    expect(panel.get_by_role("button", name="Previous")).to_be_disabled()
    for button, heading in [("Next", "Scaling"), ("Next", "Adding"), ("Previous", "Scaling")]:
        panel.get_by_role("button", name=button).press("Enter")
        learner.sees_heading(heading)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    expect(learner.changed_tabs).to_have_count(0)
    learner.type_in("2 * 2", "# mine")
    expect(learner.changed_tabs).to_have_text(["10__scaling.ipynb"])
    learner.save()
    panel.get_by_role("button", name="Solution of Adding vectors").click()
    learner.sees_heading("Adding, solved")
    assert page.url.split("?")[0].endswith(SOLUTION)
    expect(panel.get_by_role("button", name="Next")).to_be_disabled()

    panel.get_by_label("Choose a syllabus").select_option("short__1_hour")
    learner.sees_heading("Short - 1 Hour")
    expect(panel.locator(".ach-lesson")).to_have_text(["Adding vectors"])
    slides = panel.get_by_role("link", name="day one.pdf").get_attribute("href")
    assert (
        page.evaluate("url => fetch(url, {mode: 'no-cors'}).then(r => r.text())", slides)
        == "%PDF-1.4 slides"
    )

    # This hub can't run Nsight. The way to the report outlasts a reload.
    hub.server("ada").write("run.nsys-rep", b"a report")
    nsight = Tab(learner, "nsys")
    with page.expect_request(lambda r: "run.nsys-rep" in (r.post_data or "") and "/lab/" in r.url):
        panel.get_by_role("button", name="run.nsys-rep").click()
    page.goto(f"{hub.url}user/ada/lab")
    nsight.label.click()
    expect(nsight.alert).to_contain_text("Nsight can't run on this hub")
    with page.expect_download() as download:
        nsight.press("Download the report")
    assert download.value.path().read_text() == "a report"

    page.set_viewport_size({"width": 420, "height": 800})
    expect(panel).to_be_hidden()
    page.locator(".lm-TabBar-tab[data-id=ach-panel]").click()
    learner.open("Adding")
    expect(panel).to_be_hidden()
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(panel).to_be_visible()


@pytest.mark.slow
def test_a_learner_keeps_their_place_and_changes_tutorial(repository, run_hub, learner):
    backwards = syllabus("Back & Forth", *(f"../{x}" for x in THREE_LESSONS))
    repository.commit({BACKWARDS: backwards, THIRD: notebook("# Norms"), SOURCE: "// kernel"})
    hub, page, panel = run_hub(repository, "local"), learner.page, learner.panel
    ada, marked = hub.server("ada"), panel.locator("[aria-current] .ach-lesson")
    learner.log_in(hub.url, "ada")
    learner.start("Vectors", "Back & Forth")
    learner.sees_heading("Back & Forth")
    learner.open("Adding vectors")
    page.locator(".lm-TabBar-tab[data-id=filebrowser]").click()
    page.locator(".jp-DirListing-content").get_by_text("add.cu").dblclick()
    expect(page.locator(".jp-FileEditor:visible")).to_contain_text("// kernel")
    page.locator(".lm-TabBar-tab[data-id=ach-panel]").click()
    panel.get_by_role("button", name="Next").click()
    learner.sees_heading("Norms")
    panel.get_by_role("button", name="Previous").click()
    learner.type_in("TODO", "unsaved = 1")

    # A link asks first, whatever it is that differs.
    second, server = Learner(page.context.new_page()), ada.session["server"]
    second.page.goto(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=short__1_hour")
    expect(second.page.locator("main")).to_contain_text("Your server keeps running")
    second.photograph("switch-syllabus")
    second.page.goto(f"{hub.url}hub/spawn?opt-tutorial=wave")
    expect(second.page.get_by_role("alert")).to_contain_text("Choose from: vectors, waves")
    second.page.goto(f"{hub.url}hub/spawn?opt-tutorial=waves")
    expect(second.page.locator("h1")).to_have_text("Switch to Waves?")
    second.photograph("switch-tutorial")
    without_xsrf = "fetch(location.href, {method: 'POST'}).then(answer => answer.status)"
    assert second.page.evaluate(without_xsrf) == 403
    assert ada.session["server"] == server
    second.page.get_by_role("button", name="Stop and switch").click()
    second.sees_heading("Sine")
    expect(learner.dialog).to_contain_text("All your work is saved.")
    page.goto("about:blank")

    second.panel.get_by_role("button", name="Change tutorial").click()
    expect(second.page.locator("#ach-running")).to_contain_text("Waves")
    second.page.locator(".card", has_text="Vectors").click()
    expect(second.page.locator("[name=syllabus]:enabled:checked")).to_have_value("backwards")
    second.photograph("change-tutorial")
    second.page.get_by_role("button", name="Start").click()
    second.page.get_by_role("button", name="Stop and switch").click()
    second.sees_heading("Adding vectors")
    expect(second.notebook).to_contain_text("unsaved = 1")
    second.page.close()

    # A link to what is running just opens it. Another syllabus needs no restart.
    server = ada.session["server"]
    page.context.clear_cookies()
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=backwards", "ada")
    learner.sees_heading("Adding vectors")
    panel.get_by_role("button", name="Overview").click()
    learner.sees_heading("Back & Forth")
    expect(marked).to_have_text("Adding vectors")
    page.goto(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=short__1_hour")
    page.get_by_role("link", name="Switch syllabus").click()
    learner.sees_heading("Short - 1 Hour")
    expect(marked).to_have_count(0)
    assert ada.session["server"] == server


@pytest.mark.slow
def test_a_link_preselects_through_the_login_page(repository, run_hub, learner):
    repository.commit({"tutorials/waves/README.md": "# Waves `<img src=x onerror=alert(1)>`"})
    hub, page = run_hub(repository, "local"), learner.page
    learner.log_in(hub.url, "instructor")
    expect(page.locator(".card").last).to_contain_text("<img src=x onerror=alert(1)>")
    page.locator("fieldset:visible label", has_text="Short").click()
    link = page.locator("#ach-link-choose").evaluate("link => link.href")

    page.context.clear_cookies()
    learner.log_in(link, "ada")
    expect(page.locator("[name=syllabus]:enabled:checked")).to_have_value("short__1_hour")
    page.goto(f"{hub.url}hub/spawn#tutorial=waves&syllabus=nope")
    expect(page.locator("[name=tutorial]:checked")).to_have_value("waves")
    expect(page.get_by_role("alert").filter(has_text="nope")).to_be_visible()
    page.goto(f"{hub.url}hub/spawn?opt-tutorial=vector")
    expect(page.locator(".spawn-error-msg")).to_contain_text("Choose from: vectors, waves")
    page.get_by_role("button", name="Start").click()
    learner.sees_heading("Back & Forth")


@pytest.mark.docker
def test_the_real_numpy_lesson(upstream, engine, gpus, tmp_path, run_hub, learner):
    clone = Repository(tmp_path / "upstream")
    git(
        clone.path, "fetch", "-q", "--depth=1", upstream, "a776efdfc2fba159a0aecced3e7c0dfafaf81b8b"
    )
    git(
        clone.path,
        "-c",
        "filter.lfs.process=",
        "-c",
        "filter.lfs.smudge=",
        "-c",
        "filter.lfs.required=false",
        "reset",
        "-q",
        "--hard",
        "FETCH_HEAD",
    )
    config = f"c.Catalog.overrides = {{'accelerated-python': {{'image': {images.CPU!r}}}}}"
    hub, page = run_hub(clone, "docker", config=config, env=gpus), learner.page
    learner.log_in(hub.url, "ada")
    expect(page.locator(".card")).to_have_count(7)
    learner.photograph("spawn-upstream")
    learner.start("Accelerated Python", "PyHPC")
    learner.sees_heading("PyHPC")
    learner.open("NumPy Intro")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    expect(learner.changed_tabs).to_have_count(0)
    expect(learner.run("import numpy", "print(np.arange(37).sum())")).to_contain_text("666")
    learner.save()
    learner.photograph("lesson-upstream")
    learner.stop(hub)

    (lesson,) = clone.path.glob("tutorials/accelerated-python/notebooks/*/01__numpy*")
    lesson.write_text(lesson.read_text().replace("## NumPy Intro", "## NumPy Intro, Revised", 1))
    clone.git("commit", "-qm", "Revise", lesson)
    page.click("#start")
    page.get_by_role("button", name="Start").click()
    learner.sees_heading("NumPy Intro, Revised")
    expect(learner.notebook).to_contain_text("np.arange(37).sum()")
