"""ReFrame tuned for short jobs on the lab: all queued at once, polled five times a second, and with no srun."""

site_configuration = {
    "systems": [
        {
            "name": "lab",
            "hostnames": [".*"],
            "partitions": [
                {
                    "name": "cuda",
                    "scheduler": "squeue",
                    "launcher": "local",
                    "access": ["--partition=cuda", "--gres=gpu:1"],
                    "environs": ["builtin"],
                    "max_jobs": 200,
                    "processor": {"num_cpus": 16},
                }
            ],
        }
    ],
    "general": [{"poll_rate_min": 5, "poll_rate_max": 5, "poll_rate_decay": 0}],
    "logging": [{"level": "error", "handlers": [{"type": "file", "name": "reframe.log", "level": "error"}]}],
}
