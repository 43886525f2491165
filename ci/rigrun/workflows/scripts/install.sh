# shellcheck shell=bash
if [[ ! -d ci/rigrun ]]; then
  echo "::error::This repository does not hold rigrun. Write the workflow with --suites-from, or give it an 'install'."
  exit 1
fi
pip install --quiet --constraint requirements.lock .
