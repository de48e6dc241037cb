"""Compare whole structures whose floats may differ by rounding."""

from dataclasses import fields, is_dataclass

import pytest


def near(expected, tolerance=1e-6):
    """Equal to anything that is the same as `expected` but for the last digits of its floats."""
    if isinstance(expected, float):
        return pytest.approx(expected, rel=tolerance, abs=tolerance)
    if isinstance(expected, dict):
        return {key: near(value, tolerance) for key, value in expected.items()}
    if isinstance(expected, list | tuple):
        return type(expected)(near(value, tolerance) for value in expected)
    return _NearFields(expected, tolerance) if is_dataclass(expected) else expected


class _NearFields:
    def __init__(self, expected, tolerance):
        self.fields = near(_compared_fields(expected), tolerance)

    def __eq__(self, other):
        return is_dataclass(other) and _compared_fields(other) == self.fields

    def __repr__(self):
        return repr(self.fields)


def _compared_fields(value):
    return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
