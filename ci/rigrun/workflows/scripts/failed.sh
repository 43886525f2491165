# shellcheck shell=bash
echo "::error::The runs passed, but a job that made one did not."
exit 1
