# shellcheck shell=bash
# Starts a job unless it has started already, then reports on it.
source ../guest/receive.sh
source headstart.sh
source report.sh
source supervise.sh
source until.sh

declare job cwd wait keyed
news=''

# A refusal holds for every attempt of this call. One that arrives late, when the cause has gone, must not run.
refuse_for_good() {
  if make_copies && : >"$copies/$1.$call"; then emit blocked; fi
  refuse "$1"
} 2>/dev/null

# Sets script to the payload, by way of a file that no search of the home directory meets for long.
receive_script() {
  local file=$uploads/$call.$$
  if make_copies; then file=$copies/$call.$$; else make_private "$uploads"; fi
  receive "$file" && IFS= read -r -N 1000000 script <"$file"
  rm -f -- "$file"
  [[ $script ]] || refuse "$problem"
}

# A launcher of format 1 that was cut off has left a folder in which nothing ran. Its lock keeps out any other.
take_over_format_1() {
  if lock -x 1000 && ! has_started; then
    rm -f -- "$dir"/{request,script,stdout.log,stderr.log,status,pid}
    make_folder && format=2
  fi
}

# The supervisor has a process group of its own and none of our streams, so it outlives the call.
# What it says also cuts short our pauses, so its job's end is seen at once.
start_supervisor() {
  [[ $silence ]] || open_pipe silence
  set -m
  (exec 5>"/dev/fd/$silence" {silence}<&- </dev/null &>/dev/null && set +m && supervise) &
  set +m
  until hear "$silence" 0.1; do
    ! has_exited $! || read -r -t 0 -u "$silence" || break
  done
  news=$heard
  [[ $news != cannot_record ]] || refuse_for_good cannot_record
}

# Nothing puts back the records of a job in format 1, or of one that has lost its supervisor. Its mark still holds its key.
replay_by_mark() {
  ! has_started && grep -qszxF "BOX_MCP_JOB=$box/$id" /proc/[0-9]*/environ && ! has_started || return 0
  ((${payload_parts:-0} == 0)) || discard_payload
  emit replayed
  report "$wait"
}

# Waits for another launcher's supervisor, which gives the job up if it cannot record it.
wait_for_start() {
  local tries
  for ((tries = 0; tries < 500; tries++)); do
    has_started || { ((format == 1)) && refuse busy; } || refuse cannot_record
    if [[ $pid || $status ]] || ! supervisor_is_alive; then return; fi
    pause 10
  done
  refuse busy
}

[[ -z $head_start ]] || wait "$head_start"
[[ -z $until_pattern ]] || check_pattern
open_job "$job"
((keyed == 0 || format == 1)) || replay_by_mark
((format == 2)) || has_started || take_over_format_1 9<"$dir"
if ((format == 2)) && ! has_started; then
  for reason in bad_cwd no_python cannot_record; do
    [[ -z $copies || ! -e $copies/$reason.$call ]] || refuse_for_good "$reason"
  done
  { cd -- "$HOME" && cd -- "${cwd:-.}"; } || refuse_for_good bad_cwd
  [[ -z $terminal_code ]] || hash python3 2>/dev/null || refuse_for_good no_python
  [[ $script ]] || receive_script
  start_supervisor
fi
exec 7<&-
((${payload_parts:-0} == 0)) || discard_payload

if [[ $news != started ]]; then
  wait_for_start
  [[ -z $job_request || $job_request == "$request" ]] || refuse other_request
  [[ $job_call == "$call" ]] || emit replayed
elif ((wait >= 20)); then
  pause 20 # most commands end in it
  ((wait -= 20))
fi
report "$wait"
