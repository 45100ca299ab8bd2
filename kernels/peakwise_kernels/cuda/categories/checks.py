"""The known answers of `Categories`, for the self-check."""

from ..known import Check

CHECKS: dict[str, Check] = {}
