# The stand-in for cmake runs this with bash.
echo "$*" >>"$SCRATCH/cmake.calls"
if [[ $1 == --build ]]; then
  mkdir -p "$2/compiler/bindings/python" && cp -r tools "$2" && touch "$2/compiler/bindings/python/built_iree.py"
fi
