"""History: what earlier runs found, and what that says about this one.

Before a run, `recall` reads baselines (`baseline`, `accepted`) and durations from the `store`. `gate` holds each job to
them. At its close, `record` marks its failures (`marks`) and stores it. `overview`, `compare` and `accept`
are the commands.
"""
