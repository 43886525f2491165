# shellcheck shell=bash disable=SC2154
# Runs the compiler $1 through ccache. Objects hold their tree's path, for debuggers, __FILE__ and gcov, so no two trees
# could share one. The compiler therefore sees the work folder under an alias of the same length, which is the same in
# every job, and the real path is then written over it.
own=${BASH_SOURCE[0]%/*}
[[ $1 != "$own"/bin/* ]] || exec "$@"
PATH=${PATH//"$own/bin:"/} # for the compilers that this one calls
# shellcheck disable=SC1091
source "$own/live/settings" 2>/dev/null || exec "$@"
[[ $1 != -* ]] || CCACHE_DIR=$store exec "$ccache" "$@"
compiler=$1 name=${1##*/}
[[ $compiler == */* ]] || compiler=$(type -P "$1")
[[ $name =~ (^|-|^amd)(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|nvcc|hipcc)(-[0-9.]+)?$ ]] || exec "$@"
# A compiler that a job has built may be what is tested. CMake's trials are in folders with random names.
[[ $compiler == /* && $compiler != "${store%/*/*}"/* && $compiler != "$tree"/* && $PWD != */CMakeFiles/* ]] || exec "$@"

# Files of options may hold paths too.
words=() previous=''
for word in "${@:2}"; do
  if [[ $word == @* || $previous == --options-file ]]; then
    text=$(xargs -r printf '%s\n' 2>/dev/null <"${word#@}") || exec "$@"
    [[ $text ]] && mapfile -t more <<<"$text" || more=()
    words+=("${more[@]}")
  elif [[ $word != --options-file ]]; then
    words+=("$word")
  fi
  previous=$word
done

arguments=() sources=() previous='' object='' dependencies='' compiles=0 has_target=0
for word in "${words[@]}"; do
  case $previous in
    -o) object=$word ;;
    -MF) dependencies=$word ;;
    -include | -MT | -MQ) ;;
    *) [[ $word =~ ^[^-].*\.(c|cc|cpp|cxx|c\+\+|C|cu|hip)$ ]] && sources+=("$word") ;;
  esac
  case $word in
    # What these make depends on the machine, or holds its paths where they cannot be replaced.
    *[=\ ]native* | native | -flto* | -dlto | *lto_* | -gz* | *-compress* | -G | --device-debug | -lineinfo) exec "$@" ;;
    --generate-line-info | -fprofile-[dgiu]* | -fprofile-prefix* | -fmodule* | -save-temps* | -keep | --keep | -o?*) exec "$@" ;;
    @* | -include-pch | -Winvalid-pch | -fprofile-abs-path) exec "$@" ;;
    # These write files that a hit would not.
    -fstack-usage | -fcallgraph-info* | -fopt-info* | -f*optimization-record* | -fdump-* | -ftime-trace* | -aux-info*) exec "$@" ;;
    -Wa,-a* | -Wa,*,-a* | -Wa,*-MD* | -Xassembler | -MJ* | -fplugin* | -fdiagnostics-*file* | -fproc-stat-report*) exec "$@" ;;
    -f*-prefix-map=*) mapped=${word#*=} && [[ $work != "${mapped%%=*}"?* ]] || exec "$@" ;;
    -c | -dc) compiles=1 ;;
    --offload-arch* | --amdgpu-target*) has_target=1 ;;
    -Wp,-M*D,*) dependencies=${word##*,} ;;
    -MF?*) dependencies=${word#-MF} ;;
    --generate-dependencies-with-compile) word=-MD ;;
    --dependency-output) word=-MF ;;
  esac
  case $previous:$word in
    -D:* | *:-D*) arguments+=("$word") ;;
    # ccache would hash the real path of the counters' file.
    *:--coverage | *:-coverage) arguments+=(--ccache-skip -fprofile-arcs -ftest-coverage) ;;
    -Xcompiler:*) arguments+=("${word//"$work"/$alias}") ;;
    *:-fprofile-arcs) arguments+=(--ccache-skip "$word") ;;
    *) arguments+=("${word//"$work"/$alias}") ;;
  esac
  previous=$word
done
((compiles && ${#sources[@]} == 1)) || exec "$@"
[[ $name != hipcc ]] || ((has_target)) || exec "$@"
[[ $name != nvcc || " ${words[*]}" != *[\ ,=]-@(-coverage|ftest-coverage)* ]] || exec "$@" # its notes are not cached
[[ ! $name =~ (^|-)(g?cc|[cg]\+\+) ]] || arguments+=("-Wa,--nocompress-debug-sections")
source=${sources[0]##*/}
object=${object:-${source%.*}.o}
[[ $object == *.@(o|obj|lo) ]] || exec "$@"

{ exec 199<"$work"; } 2>/dev/null
[[ $alias -ef $work ]] || exec "$@"
cd -P . || exec "$@"
here=$PWD
cd "${here/#"$work"/$alias}" || exec "$@"

# What else decides the object. nvcc preprocesses for the device alone, which hides changes to the host's code.
key="$HOSTTYPE $PWD ${object//"$work"/$alias} $NVCC_PREPEND_FLAGS $NVCC_APPEND_FLAGS $NVCC_CCBIN $HIPCC_COMPILE_FLAGS_APPEND"
if [[ $name == nvcc ]]; then
  listing=() previous=''
  for word in "${arguments[@]}"; do
    [[ $previous == -@(o|MF|MT) || $word == -@(o|MF|MT|MD|MMD|c|dc) ]] || listing+=("$word")
    previous=$word
  done
  text=$("$compiler" -M "${listing[@]}" 2>/dev/null) || { cd "$here" && exec "$@"; }
  # shellcheck disable=SC2162  # make's escapes
  read -d '' -a files <<<"${text#*:}"
  key+=$(set -o pipefail && cat "${files[@]}" | sha256sum) || { cd "$here" && exec "$@"; }
fi

# Its direct mode would overlook a new header that hides another.
log=$own/live/$$-$RANDOM
settings=(CCACHE_DIR="$store" CCACHE_TEMPDIR="$own/live" CCACHE_STATSLOG="$log.stats" CCACHE_UMASK=000 CCACHE_NODIRECT=1)
settings+=(CCACHE_BASEDIR= CCACHE_HASHDIR=1 CCACHE_SLOPPINESS=locale CCACHE_MAXSIZE="${CCACHE_MAXSIZE:-20G}")
settings+=(CCACHE_EXTRAFILES="$compiler" CCACHE_COMPILERCHECK="%compiler% --version;printenv RIGRUN_KEY" RIGRUN_KEY="$key")
settings+=(CCACHE_PREFIX_CPP="$BASH /dev/fd/199/ccache/preprocess.sh" RIGRUN_WORK="$work" RIGRUN_UNFIT="$log.unfit")
settings+=(CCACHE_PREFIX="$BASH /dev/fd/199/ccache/unless_unfit.sh")
((is_read_only)) && settings+=(CCACHE_READONLY=1 CCACHE_NOSTATS=1)

put_back() { # what stands in the files, what is to, and the files
  local file path=${2//\\/\\\\}
  path=${path//&/\\&}
  for file in "${@:3}"; do
    [[ ! -f $file ]] || LC_ALL=C sed -i "s|${1//./[.]}|${path//|/\\|}|g" "$file" || return
  done
}

has_traces() { LC_ALL=C grep -aqFf "$own/live/traces" < <(tr -d '\0' <"$object" 2>/dev/null); } # in wide characters too

put_back_pieces() { # An optimiser copies __FILE__ as constants of 16 bytes, of which the last may overlap.
  local LC_ALL=C old=${sources[0]/#"$work"/$alias} at
  [[ $old =~ ^$alias/[[:alnum:]_./+-]+$ ]] || return
  for at in $(seq 0 16 $((${#alias} - 1))) $((${#old} - 16)); do
    ((at >= ${#alias} || at + 16 > ${#old})) || put_back "${old:at:16}" "${sources[0]:at:16}" "$object" || return
  done
  ! has_traces
}

# If a piece of the alias stays, and after any failure, the compiler has the last word.
if env "${settings[@]}" "$ccache" "$compiler" "${arguments[@]}" 2>"$log" &&
  put_back "$alias" "$work" "$object" "${object%.*}".{gcno,dwo} &&
  put_back "$alias" "${work// /\\ }" "${dependencies:-${object%.*}.d}" && { ! has_traces || put_back_pieces; }; then
  [[ ! -s $log ]] || { put_back "$alias" "$work" "$log" && cat "$log" >&2; }
  exit 0
fi
echo cache_miss >"$log.stats"
cd "$here" && exec "$@"
