"""Execute: each job becomes one script, which a launcher starts, watches and stops."""
