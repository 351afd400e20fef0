"""Checking a config against its JSON schema, with messages that name the key."""

from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from pelara.errors import InputError
from pelara.study.names import nearest

_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "empty",
    "number": "a number",
    "object": "a mapping of keys to values",
    "string": "text",
}
# JSON Schema takes 5.0 for an integer, and Python's range does not.
_Validator = validators.extend(
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, x: type(x) is int),
)


def check_schema(config: Any, schema: dict[str, Any]) -> None:
    """Raise one `InputError` that lists every mistake."""
    errors = _Validator(schema).iter_errors(config)
    if mistakes := [line for error in errors for line in _explain(error)]:
        raise InputError("\n".join(dict.fromkeys(mistakes)))


def _explain(error: ValidationError) -> list[str]:
    place = [str(part) for part in error.absolute_path]
    value, expected = error.instance, error.validator_value
    match error.validator:
        case "additionalProperties":
            known = error.schema["properties"]
            return [
                f"{'.'.join([*place, str(key)])}: unknown key. {nearest(key, known)}"
                for key in value
                if key not in known
            ]
        case "enum":
            problem = f"{value!r} is not allowed. {nearest(value, expected)}"
        case "required":
            problem = f"`{next(key for key in expected if key not in value)}` is missing."
        case "type":
            kinds = [expected] if isinstance(expected, str) else expected
            problem = f"{value!r} must be {' or '.join(_TYPE_NAMES[kind] for kind in kinds)}."
        case _:
            problem = f"{error.message}."
    return [f"{'.'.join(place) or 'config'}: {problem}"]
