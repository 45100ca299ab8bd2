"""The known answers of `Covers`, for the self-check."""

from ..known import Check

CHECKS: dict[str, Check] = {}
