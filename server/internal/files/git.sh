# shellcheck shell=bash
# Runs git for a program that must write nothing and run nothing that a repository names, and bounds its time.
source locate.sh

declare time_limit
deadline=$((${EPOCHREALTIME/./} / 1000 + time_limit))
declare -A roots=()
git_options=(--no-pager --git-dir=.git --work-tree=. -c core.fsmonitor= -c core.hooksPath=/dev/null -c core.quotePath=false)

# The user's PATH may lead into a repository.
PATH=/usr/bin:/bin:/usr/local/bin:/usr/local/cargo/bin
unset "${!GIT_@}" GREP_OPTIONS GREP_COLORS POSIXLY_CORRECT GZIP
# A partial clone would fetch what it lacks, through a program of its choice.
export GIT_OPTIONAL_LOCKS=0 GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none GIT_TRACE2=0 GIT_TRACE2_EVENT=0 GIT_TRACE2_PERF=0

has_time() { ((${EPOCHREALTIME/./} / 1000 < deadline)); }

# in_time COMMAND...: its status is 124 if the deadline ended it.
in_time() {
  local seconds left=$((deadline - ${EPOCHREALTIME/./} / 1000))
  # To timeout, zero means never.
  to_seconds seconds $((left > 100 ? left : 100))
  timeout "$seconds" "$@"
}

# find_root DIRECTORY: sets root to the work tree that holds it, or to nothing. It looks no higher than home or /tmp.
find_root() {
  if [[ ${roots[$1]+known} ]]; then
    root=${roots[$1]}
    return
  elif [[ -f $1/.git || -f $1/.git/HEAD ]]; then
    root=$1
  elif [[ $1 == "$home" || $1 != /*/* ]]; then
    root=''
  else
    find_root "${1%/*}"
  fi
  roots[$1]=$root
}

# Naming both folders keeps core.worktree from leading elsewhere. What compares files needs disarm_filters first.
run_git() { in_time git -C "$root" "${git_options[@]}" "$@"; }
