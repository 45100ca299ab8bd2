"""Clustering of categories, and of tables that mix them with numbers."""

from ..frames.columns import CodedColumn

__all__ = ["CodedColumn"]
