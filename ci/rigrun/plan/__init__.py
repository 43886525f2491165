"""Plan: suites become a graph of jobs. Nothing here touches a disk, a process or a network."""
