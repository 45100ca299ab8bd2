"""The known answers of `Memberships`, for the self-check."""

from ..known import Check

CHECKS: dict[str, Check] = {}
