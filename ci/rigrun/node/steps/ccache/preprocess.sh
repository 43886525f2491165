# shellcheck shell=bash
# Runs the preprocessor for ccache. It fails, and marks the source as unfit, if the assembler is to read a file that ccache
# cannot see, or if the source has the tree's real path: no other tree could use its object, and __FILE__ must agree.
output='' previous=''
for word; do
  [[ $previous != -o ]] || output=$word
  previous=$word
done
if [[ $output ]]; then
  "$@" || exit
else
  output=$RIGRUN_UNFIT.text
  "$@" | tee "$output" && ((!PIPESTATUS[0])) || exit
fi
gap='[[:space:]"]*' # between literals that the compiler joins
directive="[.]${gap}i${gap}n${gap}c${gap}(l${gap}u${gap}d${gap}e|b${gap}i${gap}n)${gap}\\\\?\""
if LC_ALL=C grep -qziE "$directive" "$output" || LC_ALL=C grep -qF "$RIGRUN_WORK" "$output"; then
  : >"$RIGRUN_UNFIT"
fi
[[ $output != "$RIGRUN_UNFIT.text" ]] || rm "$output"
[[ ! -e $RIGRUN_UNFIT ]]
