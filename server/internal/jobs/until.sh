# shellcheck shell=bash
# Looks for a pattern in a job's output as it grows.
source logs.sh

declare until_pattern until_quiet until_stdout until_stderr give_up
declare -A searched=()
matched_at='' search_problem=''

# The whole text is one record, so that a pattern may span lines, and (?m) keeps ^ and $ about lines.
grep_pattern() {
  LC_ALL=C.UTF-8 "$@" grep -aqzPe "(?m)$until_pattern"
}

check_pattern() {
  local complaint
  complaint=$(grep_pattern 2>&1 </dev/null)
  (($? < 2)) || refuse bad_pattern "detail=$(printf %s "$complaint" | base64 -w0)"
}

# Gives the text as it reads: without escape sequences, one that is unfinished included, and with a line for each redraw.
plain_text() {
  if ((format > 1)); then tr '\200-\377\0-\177' '\0-\377'; else cat; fi |
    sed -E -e 's/\x1b\[[0-?]*$//; s/\x1b\[([01]?G|999D|[0-9;]*H)/\r/g; s/([^D])\x1b\[[0-9]*C([^\x1b\r])/\1 \2/g' \
      -e 's,\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])|\x07|\x00,,g; s/\r+$//; s/\r/\n/g'
}

# search_log NAME FROM: searches what is new, along with 64 kB before it, for a match that came in pieces.
search_log() {
  local from to left seconds result
  measure_log "$1"
  while ((${searched[$1]:=$2} < size)); do
    ((from = searched[$1] - 65536, from = from > $2 ? from : $2, to = searched[$1] + 4194304, to = to < size ? to : size))
    # Even a call that does not wait has a second to search.
    ((left = (give_up - ${EPOCHREALTIME/./}) / 1000 + 1500, left > 0)) || search_problem=too_slow
    [[ -z $search_problem ]] || return 1
    to_seconds seconds "$left"
    {
      ((from == $2)) || printf '\201' # the cut is not the start of a line
      each_piece "$from" $((to - from)) read_piece
    } | plain_text | grep_pattern timeout -s KILL "$seconds"
    result=$? searched[$1]=$to matched_at=''
    ((result < 2)) || search_problem=too_slow
    ((result)) || { matched_at=${EPOCHREALTIME/./} && ((until_quiet == 0)) && return 0; }
  done
  return 1
} 2>/dev/null

# Succeeds when the wait can end. With until_quiet, a match counts only if no output follows it for that long.
search_is_over() {
  search_log stdout "$until_stdout" || search_log stderr "$until_stderr" || [[ $search_problem ]] ||
    { [[ $matched_at ]] && ((${EPOCHREALTIME/./} > matched_at + until_quiet * 1000)); }
}
