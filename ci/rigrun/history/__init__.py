"""History: what earlier runs found, and what that says about this one.

Before a run, `baselines` loads levels (`levels`, `accepted`) and durations from the `store`. `gate` checks each job
against them. At its close, `record` marks its failures (`marks`) and stores it. `overview`, `compare` and `accept`
are the commands.
"""
