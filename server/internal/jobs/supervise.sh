# shellcheck shell=bash
# The supervisor: a detached process that claims a job, runs its script, keeps its folder whole and records its end.
# It tells the launcher how things stand on descriptor 5, and hears from its own children on descriptor 6.
source kill.sh
source relay.sh
source repair.sh
source shell.sh

declare kind request call kill_after script terminal_code

# has_exited PID: of a child. "kill -0" cannot tell: a read that times out at once leaves bash 5.2 with random signals
# blocked, and with CHLD among them it collects no child. A process whose first thread has ended can have others.
has_exited() {
  ! read_process "$1" && ((${process[17]-0} < 2))
}

# keep_record NAME: a record that repair will put back.
keep_record() {
  own_records+=("$1")
  record "$1"
}

install_job() {
  local input=plain
  [[ -z $terminal_code ]] || input=terminal
  keep_record "request.$kind.$request.$call.$input" &&
    : >"$dir/stdout.0000000000000000" && keep_segment stdout.0000000000000000 &&
    : >"$dir/stderr.0000000000000000" && keep_segment stderr.0000000000000000 &&
    printf %b "$command_start" >"$dir/command"
}

# A script that speaks of its own file is given one. It has no name, so no search finds it.
# shellcheck disable=SC2016 # the words themselves
give_script_a_file() {
  local file=$own_copy.sh opened
  [[ $own_copy && ($script == *'$0'* || $script == *'${0'* || $script == *BASH_SOURCE*) ]] || return 0
  printf %s "$script" >"$file" && exec {opened}<"$file" && script="BASH_ARGV0=/proc/$BASHPID/fd/$opened; "'. "$0"'
  rm -f -- "$file"
}

# Nothing has run, so a later launch may have the job.
release() {
  rm -f -- "$dir"/{request.*,std*,command,claim}
  [[ -z $own_copy ]] || : >"$own_copy"
  echo cannot_record >&5
  exit
}

# The start record is written by the process that then becomes the script.
exec_job() {
  local name opened typed
  # Bash also ignores INT and QUIT in a child that "&" starts.
  trap - HUP INT QUIT TERM
  if [[ $terminal_code ]]; then open_pipe typed && exec 9<&"$typed"; fi
  read_process "$BASHPID"
  name=start.$BASHPID.${process[19]}.$EPOCHREALTIME
  { exec 8<<<"$script" && echo >"$dir/$name" && record "$name"; } || {
    rm -f -- "$dir/$name"
    echo unrecorded >&6
    exit
  }
  echo "started $name" >&6
  echo started >&5
  # Only now: the launcher may have been killed, and telling it must not end the job.
  trap - PIPE
  for opened in /proc/self/fd/??*; do
    opened=${opened##*/}
    exec {opened}<&-
  done
  exec >&3 2>&4 3>&- 4>&- 5>&- 6>&-
  export BOX_MCP_JOB=$box/$id
  if [[ $terminal_code ]]; then
    prepare_shell TERM=xterm-256color PYTHON_BASIC_REPL=1
    BOX_MCP_DIR=$dir exec -a BOX_MCP_TTY python3 -I -S - "${user_shell[@]}" <<<"$terminal_code"
  fi
  prepare_plain_shell
  exec setsid "${user_shell[@]}" 9<&-
}

# start_relay NAME, with its pipe as input. A short command that prints nothing there needs none.
start_relay() {
  local first='' looks
  # It looks for 20 ms without reading, since a read with a time limit can lose a NUL.
  for ((looks = 0; looks < 50; looks++)); do
    if read -r -t 0; then
      IFS= read -r -n 1 -d '' first || return
      first=${first:-NUL}
      break
    fi
    pause_seconds 0.0003
  done
  { exec {events}<&- && relay "$1" "$first" 3>>"/dev/fd/${original[$1.0000000000000000]}"; } <&0 &
  relay_pipes+=("/proc/$!/fd/"{0,8})
  ((open_relays++))
}

# Whether the relays have nothing left to store. A child in the background can keep them open for ever.
relays_are_idle() {
  local pipe
  for pipe in "${relay_pipes[@]}"; do
    if read -r -t 0 <"$pipe"; then return 1; fi
  done
}

# Markers sort by the time at which their runs ended, so a long run is not pruned the moment it finishes.
prune() {
  make_private "$state/prunable"
  echo >"$state/prunable/${EPOCHREALTIME/./}-$id"
  local markers=("$state"/prunable/*-job_*) old doomed=()
  ((${#markers[@]} > 200)) || return 0
  for old in "${markers[@]:0:${#markers[@]}-200}"; do doomed+=("$state/jobs/${old##*-}" ${copies:+"$copies/${old##*-}"} "$old"); done
  rm -rf -- "${doomed[@]}"
}

record_end() {
  repair || : >"$dir/incomplete"
  [[ ! -e $dir/cancel ]] || outcome=cancelled
  record "end.$outcome.$code.$EPOCHREALTIME"
  echo ended >&5
  exec 5>&-
  phase=ended
  [[ $kind != command ]] || prune
}

on_event() {
  case $1 in
  started) own_records+=("$2") ;;
  unrecorded) release ;;
  closed) ((open_relays--)) ;;
  keep) keep_segment "$2" ;;
  drop) drop_segment "$2" ;;
  gap) [[ -e $dir/$2 ]] || keep_record "$2" ;;
  esac
}

on_exit() {
  wait "$leader"
  code=$? phase=draining micros=15000 drained_by=$((${EPOCHREALTIME/./} + 3000000))
  ((code)) || outcome=${outcome:-succeeded}
  outcome=${outcome:-failed}
}

on_tick() {
  local now=${EPOCHREALTIME/./}
  case $phase in
  running)
    repair
    echo "$EPOCHREALTIME" 3<>"$dir/alive" >&3
    if ((kill_after > 0 && now >= began + kill_after * 1000000)) && [[ -z $outcome ]]; then
      outcome=timed_out
      end_job 5000
    fi
    ;;
  draining)
    ((open_relays)) || return 0
    if relays_are_idle; then ((idle_ticks++)); else idle_ticks=0; fi
    ((idle_ticks < 3 && now < drained_by)) || record_end
    ;;
  # What a child in the background prints is still logged, but a folder that was pruned stays away.
  ended)
    [[ ! -f $dir/format ]] || repair_logs
    [[ -e ${relay_pipes[0]-} || -e ${relay_pipes[2]-} ]] || open_relays=0 # one that was killed cannot say so
    ;;
  esac
}

# Bash cannot wait for a child and for a time at once, so it looks: often just after an event, since a relay closes as
# the script exits, and otherwise twenty times a second.
follow_job() {
  local micros=250 timeout ticked=$began
  while [[ $phase != ended ]] || ((open_relays)); do
    if [[ $phase == running ]] && has_exited "$leader" && ! read -r -t 0 -u "$events"; then on_exit; fi
    if [[ $phase == draining ]] && ((open_relays == 0)); then
      record_end
      continue
    fi
    printf -v timeout 0.%06d "$micros"
    if hear "$events" "$timeout"; then
      # shellcheck disable=SC2086 # an event and its value
      on_event $heard
      micros=250
    else
      micros=$((micros < 25000 ? 2 * micros : 50000))
    fi
    [[ $phase != draining ]] || micros=15000
    if [[ $phase == draining ]] || ((${EPOCHREALTIME/./} >= ticked + 250000)); then
      ticked=${EPOCHREALTIME/./}
      on_tick
    fi
  done
  [[ ! -f $dir/format ]] || repair_logs
}

supervise() {
  local events leader stream relay_pipes=() open_relays=0 phase=running outcome='' code drained_by idle_ticks=0 began=${EPOCHREALTIME/./}
  # Only KILL ends the supervisor and its helpers, so a "pkill" that is meant for something else does not.
  trap '' HUP INT QUIT TERM PIPE
  silence=''
  claim
  case $? in
  1) echo beaten >&5 && exit ;;
  2) echo cannot_record >&5 && exit ;;
  esac
  install_job || release
  give_script_a_file

  open_pipe events
  exec 6>"/dev/fd/$events"
  open_pipe stream && exec 3>"/dev/fd/$stream" 8<"/dev/fd/$stream" {stream}<&-
  open_pipe stream && exec 4>"/dev/fd/$stream" 9<"/dev/fd/$stream" {stream}<&-
  exec_job &
  leader=$!
  exec 3>&- 4>&- 7<&-
  cd /
  start_relay stdout <&8
  start_relay stderr <&9
  exec 8<&- 9<&-
  follow_job
}
