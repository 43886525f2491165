# shellcheck shell=bash
# Runs the preprocessor for ccache. It fails, so that nothing is cached, if the assembler is to read a file that ccache cannot see.
pattern='[.]include[[:space:]]*\\"' previous=''
for word; do
  if [[ $previous == -o ]]; then
    "$@" && ! LC_ALL=C grep -q "$pattern" "$word"
    exit
  fi
  previous=$word
done
text=$("$@") && printf '%s\n' "$text" && [[ ! $text =~ $pattern ]]
