collect_ignore = ["checkout"]  # its tests are for the suite to run
