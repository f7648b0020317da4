# shellcheck shell=bash
# Ends a job. One that has not started is recorded as cancelled, which turns away a launch that arrives late.
source claim.sh
source kill.sh

declare job grace record_wait
select_job "$job"

check_format || refuse "$problem"
if ! has_started && claim; then
  { echo 1 >"$dir/format" && write_status cancelled -; } || refuse cannot_record
  exec 9<&-
  report "$record_wait"
fi

wait_for_end 0
if [[ $status == running ]]; then
  : >"$dir/cancel"
  end_job "$grace"
  wait_for_end "$record_wait"
  # A job that had lost its supervisor has nobody else to record this.
  [[ $status != lost ]] || write_status cancelled -
else
  emit ended_before
fi
report 0
