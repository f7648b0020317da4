# shellcheck shell=bash disable=SC2119,SC2120 # commit.sh gives end its arguments
# The journal of a commit lets a second attempt finish what a first began, and give the first's answer if that has ended.
# It is empty files whose names say it all, outside the home directory, where no search or clean-up of the user's goes.
source ../guest/receive.sh

declare id
journal=$scratch/$id

mark() { : >"$journal.$1"; }
marked() { [[ -e $journal.$1 ]]; }

# say KIND NAME=VALUE...: a line of the answer that every later attempt gives too.
say() {
  local line="$*"
  emit "$line"
  mark "said.${line//\//%}"
}

# Gives what earlier attempts said, and ends as they did if one refused.
repeat_answer() {
  local entry refused=''
  for entry in "$journal".said.*; do
    [[ -e $entry ]] || continue
    entry=${entry##*.said.}
    emit "${entry//%//}"
    [[ $entry != refused* ]] || refused=1
  done
  [[ ! $refused ]] || end
}

# end [REASON DETAILS...]: ends the commit for good, so that a request that arrives late meets the same end.
end() {
  { (($# == 0)) || say refused "reason=$1" "${@:2}"; } && mark ended && emit final
  finish
}

repeat_if_ended() {
  marked ended || return 0
  discard_payload
  repeat_answer
  end
}
