# shellcheck shell=bash
# The cluster's set-up (modules, conda) runs first, and the job's venv stays in front of what that adds to PATH.
job_venv=${VIRTUAL_ENV-}
eval "$site_setup"
[[ -z $job_venv ]] || export VIRTUAL_ENV=$job_venv PATH=$job_venv/bin:$PATH
