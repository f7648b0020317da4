# shellcheck shell=bash
# Ends a job. One that has not started is recorded as cancelled, which turns away a launch that arrives late.
source claim.sh
source kill.sh

select_job "$1"
grace=$2
shift 2

check_format || refuse "$problem"
if ! has_started && claim; then
  { echo 1 >"$dir/format" && write_status cancelled -; } || refuse cannot_record
  exec 9<&-
  report "$@"
fi

settle 0
if [[ $status == running ]]; then
  : >"$dir/cancel"
  end_job "$grace"
  settle "$1"
  # A job that had lost its supervisor has nobody else to record this.
  [[ $status != lost ]] || write_status cancelled -
else
  emit ended_before yes
fi
report 0 "${@:2}"
