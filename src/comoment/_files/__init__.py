"""Writing files without losing any. Every writer goes through `writing`."""

from comoment._files.destination import check_destination, check_distinct, stamp, writing

__all__ = ["check_destination", "check_distinct", "stamp", "writing"]
