"""A run's report as JUnit XML."""

import io
import re

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from .verdict import Json

NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
PROPERTIES = ("commit", "image", "image_id", "driver")


def junit(report: Json) -> bytes:
    suite = TestSuite(name := _clean(report["tutorial"]))
    about = {key: report[key] for key in PROPERTIES} | {"gpus": ", ".join(report["gpus"]) or None}
    for key, value in [*about.items(), *report["parameters"].items(), *report["metrics"].items()]:
        if value is not None:
            suite.add_property(_clean(key), _clean(value))
    for each in report["notebooks"]:
        suite.append(case := TestCase(_clean(each["path"]), name, each["seconds"]))
        if each["result"] == "not_run":
            _set_result(case, Skipped, each["error"])
        elif each["result"] == "needs_gpu":
            _set_result(case, Skipped, f"Cell {each['cell']} needs a GPU.", each["error"])
        elif not each["ok"]:
            where = f"Cell {each['cell']}: " if each["cell"] else ""
            text = "\n\n".join(filter(None, [each["source"], each["output"]]))
            _set_result(case, Failure, where + each["error"], text)
    if failure := report["failure"] or report["state"] == "cancelled" and "It was cancelled.":
        suite.append(case := TestCase("the run", name, 0))
        _set_result(case, Error, failure.splitlines()[0], failure)
    suite.update_statistics()
    document, output = JUnitXml(), io.BytesIO()
    document.add_testsuite(suite)
    document.write(output, pretty=True)
    return output.getvalue()


def _set_result(
    case: TestCase, kind: type[Skipped | Failure | Error], message: str, text: str = ""
) -> None:
    case.append(result := kind(_clean(message)))
    result.text = _clean(text)


def _clean(value: object) -> str:
    """Replace the characters that XML can't hold, which junitparser would write as they are."""
    return NOT_IN_XML.sub("?", str(value))
