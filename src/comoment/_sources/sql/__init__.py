"""The rows of a query, streamed from a database."""

from comoment._sources.sql.query import Query, sql

__all__ = ["Query", "sql"]
