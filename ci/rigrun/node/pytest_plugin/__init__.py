"""The pytest plug-in. A job's own pytest imports a copy as `rigrun_pytest`, so it imports nothing else of rigrun's."""
