"""A plain repository's packages, from its requirements.txt to learners' kernels."""

from ..rigs.command import finished
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.packages import LESSON, SAY_VERSION, Index, plain_course
from ..rigs.repository import notebook


def test_packages_are_installed_once_for_everyone_and_again_when_they_change(run_hub, tmp_path):
    course = plain_course(tmp_path, {"requirements.txt": "greeter==1\r\n".encode("utf-16")})
    with Index(tmp_path / "wheels") as index:
        hub = run_hub(course, "local", config=index.config + ANSWER_AT_ONCE)
        ada = hub.server("ada")
        ada.ask_to_start()
        said = [step.get("message", "") for step in ada.progress()]
        assert any("Building the environment from requirements.txt" in each for each in said)
        assert ada.execute(f"{SAY_VERSION}\n!greet").split() == ["1", "hello", "from", "1"]

        course.commit({LESSON: notebook("# Greeting, corrected")})
        said = finished("images", "build", "--state-dir", hub.state)[0]
        assert "greetings: built" in said
        assert index.downloads == ["1"]

        course.commit({"requirements.txt": "greeter==3"})
        failure = hub.server("eve").failure()
        assert "can't be built from requirements.txt" in failure and "greeter==3" in failure
