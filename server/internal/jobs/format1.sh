# shellcheck shell=bash
# Reads jobs in format 1, which may still be running under the supervisor that started them.

declare dir format

# shellcheck disable=SC2034 # for record.sh
read_format_1() {
  [[ ! -f $dir/status ]] || read -r -n 200 status exit_code ended_at _ <"$dir/status"
  [[ ! -f $dir/pid ]] || read -r -n 200 pid ticks job_boot job_box started_at _ <"$dir/pid"
  [[ ! -f $dir/request ]] || read -r -n 200 _ job_request job_call _ <"$dir/request"
  # A request with no start record is a launch that ran nothing.
  [[ $status == @(succeeded|failed|cancelled|timed_out) ]] || format_1_has_traces || job_request=''
}

format_1_has_traces() {
  local log
  [[ ! -s $dir/pid ]] || return 0
  for log in "$dir"/std{out,err}.log; do
    if [[ -f $log ]] && { read -r -d '' -n 1 _ && read -r -d '' -n 1 _; } <"$log"; then return 0; fi
  done
  return 1
}

# The folder itself is the lock, which the launcher and then the supervisor hold until the job has ended.
format_1_is_locked() {
  ((format == 1)) && [[ -d $dir ]] && ! lock -s 0 9<"$dir"
}
