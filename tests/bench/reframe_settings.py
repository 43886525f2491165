"""ReFrame tuned for many short local jobs: no sleep between polls, no console log, no hardware detection."""

site_configuration = {
    "systems": [
        {
            "name": "bench",
            "hostnames": [".*"],
            "max_local_jobs": 2,
            "partitions": [
                {
                    "name": "local",
                    "scheduler": "local",
                    "launcher": "local",
                    "environs": ["builtin"],
                    "max_jobs": 2,
                    "processor": {"num_cpus": 2},
                }
            ],
        }
    ],
    "general": [{"poll_rate_min": 1000, "poll_rate_max": 1000, "poll_rate_decay": 0}],
    "logging": [{"level": "error", "handlers": [{"type": "file", "name": "reframe.log", "level": "error"}]}],
}
