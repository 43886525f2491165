"""The one exception that users see: a mistake that they can fix."""

from rigrun.node.errors import suggest

__all__ = ["UserError", "suggest"]


class UserError(Exception):
    """Shown as one message, without a traceback."""
