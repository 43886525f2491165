"""Stage: sources become trees that never change, on the host that needs them."""
