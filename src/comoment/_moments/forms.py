"""Check that a saved header has the right form.

A set lists a value's types, a list gives its items' form, a dict its fields' forms, and a tuple offers several.
"""

from typing import Any

TEXT: set[type] = {str}
WHOLE: set[type] = {int}
LEVEL: set[type] = {str, int, float, bool}
NULL: set[type] = {type(None)}


def require(holds: object, field: str) -> None:
    if not holds:
        raise ValueError(f"its record of {field} is not valid")


def fits(value: Any, form: Any) -> bool:
    if type(form) is set:
        return type(value) in form
    if type(form) is tuple:
        return any(fits(value, choice) for choice in form)
    if type(value) is not type(form):
        return False
    if type(form) is dict:
        return all([field in value and fits(value[field], inner) for field, inner in form.items()])
    (item_form,) = form
    if type(item_form) is set:  # a million keys are checked at once
        return set(map(type, value)) <= item_form
    return all([fits(item, item_form) for item in value])
