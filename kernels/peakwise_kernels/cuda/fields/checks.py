"""The known answers of `Fields`, for the self-check."""

from ..known import Check

CHECKS: dict[str, Check] = {}
