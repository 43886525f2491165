"""Makes a failure inside `$(...)` stop a job as one outside does."""

import re

NOTE = "substitution.failed"  # beside the log. It stays filled if `exec` replaced the shell before that could stop
_TO_NOTE = f'2>/dev/null >|"${{JOB_DIR:-/dev/null}}/../{NOTE}" || :'
# bash passes on no status from `echo "$(false)"` or `export A=$(false)`, so the substitution signals the job's shell.
# A substitution is told from other subshells by its output, which is a pipe of its own. Sourced files are others' code.
_GUARD = (
    "{ (($? == 141 || BASHPID == rigrun_shell)) || [[ $-${rigrun_before_bash_4_4+e} != *e*"
    " || -f ${BASH_SOURCE-} || ! -p /dev/stdout || /dev/stdout -ef /proc/$rigrun_shell/fd/1 ]] ||"
    ' { echo "rigrun: this failed inside a substitution: $BASH_COMMAND" >&2;'
    f" echo failed {_TO_NOTE}; kill -RTMAX-1 $rigrun_shell; }}; }}"
)
_PRELUDE = (
    "rigrun_shell=$BASHPID",
    "shopt -s inherit_errexit 2>/dev/null || rigrun_before_bash_4_4=1",
    "set -E",
    f"trap 'rigrun_status=$? rigrun_pipe=${{PIPESTATUS[*]}}; true {_TO_NOTE};"
    " [[ $- != *e* ]] || exit $((rigrun_status ? rigrun_status : 1))' RTMAX-1",
    f"trap '{_GUARD}' ERR",
    # `exit 1` runs no ERR trap, but a subshell that ends so does.
    """exit() { case $BASH_SUBSHELL in 0) builtin exit "$@";; *) set -- "${1-$?}";; esac;"""
    """ [[ -f ${BASH_SOURCE[1]-} ]] || (builtin exit "$1"); builtin exit "$1"; }""",
)
# The job's own ERR trap runs after the guard, and sees the same status.
_SAME_STATUS = '(builtin exit "$rigrun_status") && :'
_GUARD_FIRST = f"rigrun_status=$?; {_SAME_STATUS}; {_GUARD}; {_SAME_STATUS}; "
_KEEPS_GUARD = (
    """trap() { builtin trap "$@" || return; [[ " ${*^^} " == *" ERR "* && $1 != -[lp] ]] || return 0;"""
    """ [[ $1 != -- ]] || shift; [[ $# != 1 && $1 != - ]] || set -- "";"""
    f""" builtin trap '{_GUARD_FIRST}'"$1" ERR; }}"""
)


# A sourced file may have set a trap of its own. One on RETURN runs as each such file ends.
_RESTORES_GUARD = (
    """rigrun_restore() { eval "set -- $(builtin trap -p ERR)"; [[ ${3-} == *rigrun_shell* ]] ||"""
    f""" builtin trap '{_GUARD_FIRST}'"${{3-}}" ERR; }}; builtin trap rigrun_restore RETURN"""
)


def strict(command: str) -> str:
    """On one line with the command's first, so that bash's line numbers stay right."""
    # A trap on RETURN would be set for the function that stands in for `trap`.
    sets_traps = "trap" in command and re.search(r"\bERR\b", command) and not re.search(r"\bRETURN\b", command)
    # After an error such as `$((08))`, bash goes on with the next whole command. In braces there is none. They are
    # parsed at once, though, and so not for a command that changes how it is parsed.
    if not re.search("extglob|expand_aliases", command):
        command = f"{{ :; {command}\n\n}}"
    return "; ".join([*_PRELUDE, _RESTORES_GUARD, *[_KEEPS_GUARD] * bool(sets_traps), command])
