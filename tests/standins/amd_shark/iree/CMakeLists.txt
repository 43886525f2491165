# The stand-in for cmake runs this with bash. Like the real one, it stops at a submodule that is not registered.
echo "$*" >>"$SCRATCH/cmake.calls"
if [[ $(git submodule status) != " "* ]]; then exit 1; fi
python -c "import ml_dtypes" || exit
if [[ $1 == --build ]]; then
  mkdir -p "$2/runtime/bindings/python" && cp -r tools "$2" && touch "$2/runtime/bindings/python/built_runtime.py"
fi
