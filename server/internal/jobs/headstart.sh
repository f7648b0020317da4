# shellcheck shell=bash
# Comes first in a launch, so that the job's folder is made while bash parses the rest. An empty one means nothing.
source ../guest/lib.sh

declare job cwd
head_start=''
# shellcheck disable=SC2034 # launch.sh waits for it
if [[ -d $state/jobs && ! -e $state/jobs/$job ]] && cd -- "$HOME" && [[ -d ${cwd:-.} ]]; then
  mkdir -m 700 -- "$state/jobs/$job" &>/dev/null &
  head_start=$!
fi
