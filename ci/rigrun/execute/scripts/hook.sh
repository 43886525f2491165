# shellcheck shell=bash
# Runs a site's hook in a folder of its own. Takes: hook, values, seconds, and `xml` for the file $COVERAGE_XML.
exec 2>&1
folder=$(mktemp -d) && cd "$folder" || exit
trap 'rm -rf "$folder"' EXIT
[[ -z $xml ]] || { printf %s "$xml" >coverage.xml && values+=("COVERAGE_XML=$folder/coverage.xml"); } || exit
export "${values[@]}"
timeout --foreground --kill-after 10 "$seconds" bash -eo pipefail -c "$hook" bash
