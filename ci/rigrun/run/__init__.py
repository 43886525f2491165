"""Run: takes suites through every stage, and looks after runs that have started."""
