# shellcheck shell=bash
# The cluster's set-up (modules, conda) runs first. The job keeps its folder, and its venv stays in front on PATH.
job_venv=${VIRTUAL_ENV-} job_folder=$PWD
eval "$site_setup"
cd "$job_folder" || exit
[[ -z $job_venv ]] || export VIRTUAL_ENV=$job_venv PATH=$job_venv/bin:$PATH
