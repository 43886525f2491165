"""Private clusters on this machine: real Slurm, munge and sshd on loopback, to try things and to test on."""
