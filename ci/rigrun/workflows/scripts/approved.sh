# shellcheck shell=bash
# GitHub makes a missing environment by itself, and that one waits for nobody.
approved=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals" \
  --jq 'any(.state == "approved" and any(.environments[]; .name == "hardware"))')
if [[ $approved != true ]]; then
  echo "::error::Nobody approved this fork's code. Give the environment 'hardware' required reviewers, and run again."
  exit 1
fi
