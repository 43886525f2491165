"""Bisection: finds the commit that broke a job or worsened a metric.

`search` asks `commits` what to try next, has `probes` run it, and lets `levels` tell a change in a metric from noise.
`record` keeps what a resumption needs, and `command` joins them.
"""
