"""Checks JSON, or a dict in the config, against one declaration."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import AchError
from .messages import did_you_mean

PATTERN_ADVICE = {
    "name": "Use up to 64 letters, digits, hyphens, dots and underscores, like cuda-monday",
    "ref": "Give the name of a branch or tag, or a commit's id",
    "commit": "Give all 40 digits of a commit's id",
    **dict.fromkeys(
        ("partition", "account", "reservation", "qos"),
        "Give one name, of letters, digits, hyphens, dots and underscores",
    ),
}
F = TypeVar("F", bound="Form")


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls: type[F], data: object) -> F:
        """Parse and check JSON bytes or a dict. Raises an `AchError` that names the wrong field."""
        try:
            if isinstance(data, bytes):
                return cls.model_validate_json(data or b"{}")
            return cls.model_validate(data)
        except ValidationError as error:
            raise AchError(cls._explain(error.errors()), status=400) from None

    @classmethod
    def _explain(cls, errors: list[Any]) -> str:
        # A misspelt field is also a missing one.
        first = min(errors, key=lambda error: error["type"] != "extra_forbidden")
        if not first["loc"]:
            return "Send a JSON object."
        field, names = str(first["loc"][0])[:60], list(cls.model_fields)
        if first["type"] == "extra_forbidden" and len(first["loc"]) == 1:
            guess = did_you_mean(field, names)
            return f"There is no setting {field!r}.{guess} There are: {', '.join(names) or 'none'}."
        advice = PATTERN_ADVICE.get(field) if first["type"] == "string_pattern_mismatch" else None
        return f"{field}: {advice or first['msg']}."
