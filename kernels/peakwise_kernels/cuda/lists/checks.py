"""The known answers of `Lists`, for the self-check."""

from ..known import Check

CHECKS: dict[str, Check] = {}
