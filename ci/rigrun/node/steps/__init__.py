"""What the supervisor does before and after a job's command. Each step returns at once if the job does not need it."""
