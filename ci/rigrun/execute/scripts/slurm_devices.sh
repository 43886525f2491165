# shellcheck shell=bash
# Slurm has chosen the devices, and its variables stand.
note_devices() { assigned=${!device_variable-}; }
