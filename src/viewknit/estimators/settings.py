"""Rules for estimators' settings. Each returns what a value should have been, or None."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from viewknit.runtime import InputError

Rule = Callable[[Any], str | None]


def check(name: str, value: Any, rule: Rule) -> None:
    if expected := rule(value):
        raise InputError(f"{name} must be {expected}, not {value!r}")


def whole(least: int = 1) -> Rule:
    def rule(value: Any) -> str | None:
        fits = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
        return None if fits else f"a whole number of at least {least}"

    return rule


def number(least: float = 0.0, most: float = float("inf")) -> Rule:
    def rule(value: Any) -> str | None:
        fits = isinstance(value, Real) and least <= float(value) <= most
        return None if fits else f"a number from {least:g} to {most:g}"

    return rule


def one_of(*choices: Any) -> Rule:
    return lambda value: None if value in choices else f"one of {', '.join(map(repr, choices))}"


def optional(rule: Rule) -> Rule:
    return lambda value: None if value is None else rule(value)


def several(rule: Rule, least: int = 0, most: int | None = None) -> Rule:
    def each(values: Any) -> str | None:
        fits = isinstance(values, tuple | list) and least <= len(values) <= (most or len(values))
        if fits and not any(map(rule, values)):
            return None
        count = f"{least} " if least == most else f"{least} or more " if least else ""
        return f"a tuple of {count}values, each {rule(None)}"

    return each
