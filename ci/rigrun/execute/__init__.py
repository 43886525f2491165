"""Execute: each attempt is described to its cluster's node program, which starts, watches and stops it."""
