"""Someone who has come from a course in a learning management system."""

import json
import secrets
from dataclasses import asdict, dataclass
from typing import Any, Literal

from tornado.web import create_signed_value, decode_signed_value

from ..base.errors import AchError
from ..base.names import digest
from ..base.state import State

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership"
VALID_DAYS = 1 / 48
Role = Literal["owner", "assistant", "learner"]


@dataclass(frozen=True)
class Arrival:
    user: str
    full_name: str
    course: str  # a digest of the platform, the tool's deployment and the course's id
    course_title: str
    role: Role

    @classmethod
    def of(cls, user: str, claims: dict[str, Any]) -> "Arrival":
        """Read a launch whose signature has been checked."""
        context = claims.get(f"{CLAIM}context")
        if claims[f"{CLAIM}message_type"] != "LtiResourceLinkRequest":
            raise AchError(
                "This tool has no content to select. Add it as a plain link.", status=400
            )
        if not (isinstance(context, dict) and context.get("id")):
            raise AchError("Open this tool from within a course.", status=400)
        course = digest(*map(str, (claims["iss"], claims[f"{CLAIM}deployment_id"], context["id"])))
        title = context.get("title") or context.get("label") or context["id"]
        role = _role(claims[f"{CLAIM}roles"] or ())
        return cls(user, str(claims.get("name") or "")[:200], course, str(title)[:200], role)

    def signed(self, state: State) -> str:
        return create_signed_value(_secret(state), "launch", json.dumps(asdict(self))).decode()

    @classmethod
    def read(cls, state: State, signed: str) -> "Arrival":
        if not (text := decode_signed_value(_secret(state), "launch", signed, VALID_DAYS)):
            raise AchError(
                "That launch is too old. Open the link in your course again.", status=400
            )
        return cls(**json.loads(text))


def _role(roles: Any) -> Role:
    """Only a role in this course counts. Many students are instructors of the institution too."""
    ours = {str(role).removeprefix(MEMBERSHIP).strip("/#") for role in roles}
    if ours & {"Instructor#TeachingAssistant", "Instructor#Grader", "TeachingAssistant"}:
        return "assistant"
    if "Instructor" in ours:
        return "owner"
    if "Learner" in ours:
        return "learner"
    raise AchError("Only this course's students and teachers can open this tool.", status=403)


def _secret(state: State) -> str:
    return state.remember("launch secret", secrets.token_hex(32))
