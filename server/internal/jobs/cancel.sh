# shellcheck shell=bash
# Ends a job. One that has not started is recorded as cancelled, which turns away a launch that arrives late.
source claim.sh
source kill.sh
source report.sh

declare job grace record_wait
select_job "$job"

record_cancelled() {
  if ((format == 1)); then
    printf '%-63s\n' "cancelled - $EPOCHREALTIME" 3<>"$dir/status" >&3
  else
    make_folder
    record "end.cancelled.-.$EPOCHREALTIME"
  fi
}

# block: records a job that has not started as cancelled. It returns if a launch has come first.
block() {
  if ((format == 2)); then claim; else exec 9<"$dir" && lock -x 1000 && ! has_started; fi
  case $? in
  0) record_cancelled && report 0 ;;
  1) exec 9<&- && return ;;
  esac
  refuse cannot_record
}

# A job that is being started has no process to end yet.
wait_for_leader() {
  local tries
  for ((tries = 0; tries < 250; tries++)); do
    read_status
    if [[ $status != running || $pid ]] || ! supervisor_is_alive; then return; fi
    pause 20
  done
}

# Whatever has become of its folder, a job that runs is ended.
check_format
read_status
[[ $status == running ]] || open_job "$job"
[[ $status ]] || block
wait_for_leader

if [[ $status == running ]]; then
  [[ -e $dir ]] || make_folder
  echo >"$dir/cancel"
  end_job "$grace"
  wait_for_end "$record_wait"
  # A job that had lost its supervisor has nobody else to record this.
  if [[ -z $status || $status == lost ]]; then
    [[ -z $problem ]] || { status=cancelled && answer; }
    record_cancelled
  fi
elif [[ $status == lost && -z $pid && $format == 2 && ! -e $dir/command ]]; then
  record_cancelled # an earlier cancel claimed it, and was cut off
else
  emit ended_before
fi
report 0
