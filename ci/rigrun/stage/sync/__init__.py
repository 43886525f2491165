"""Puts trees on a host, whole or not at all, and sends only what no tree there has. docs/sync.md describes how."""

from rigrun.stage.sync.transfer import send_tree

__all__ = ["send_tree"]
