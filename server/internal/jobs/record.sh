# shellcheck shell=bash
# Reads a job's directory. docs/jobs.md has the format. Nothing here writes.
#
# The directory itself is the lock: its launcher, and then its supervisor, hold it exclusively until the job has ended.
source ../guest/lib.sh

declare box stdout_offset stdout_length stdout_tail stderr_offset stderr_length stderr_tail
read -r boot </proc/sys/kernel/random/boot_id

select_job() {
  id=$1 dir=$state/jobs/$1
}

is_time() {
  [[ $1 == [1-9]*([0-9])?(.+([0-9])) && $1 != [0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]* ]]
}

# The records are only files in the user's home, so every value is checked before it is used.
read_records() {
  status='' exit_code='' ended_at='' pid='' ticks='' job_boot='' job_box='' started_at=''
  [[ ! -f $dir/status ]] || read -r -n 200 status exit_code ended_at _ <"$dir/status"
  [[ ! -f $dir/pid ]] || read -r -n 200 pid ticks job_boot job_box started_at _ <"$dir/pid"
  [[ $status == @(succeeded|failed|cancelled|timed_out) ]] || status='' exit_code='' ended_at=''
  [[ $pid == [1-9]* && $pid != *[^0-9]* ]] || pid=''
  [[ $exit_code == [0-9]?([0-9])?([0-9]) ]] || exit_code=''
  is_time "$started_at" || started_at=''
  is_time "$ended_at" || ended_at=''
}

# has_output NAME: the log has more than its first byte.
has_output() {
  [[ -f $dir/$1.log ]] && { read -r -d '' -n 1 _ && read -r -d '' -n 1 _; } <"$dir/$1.log"
}

# Any trace of a start counts, so that damage to one record cannot make a command run again.
has_started() {
  read_records
  [[ $status || -s $dir/pid ]] || has_output stdout || has_output stderr
}

# Sets problem if the directory was not written by us, or is in a format that we do not know.
check_format() {
  local version='' entry
  problem=''
  [[ -e $dir || -L $dir ]] || return 0
  # Listed first: a launcher may be writing, and its format file comes before all others.
  local entries=("$dir"/*)
  [[ ! -f $dir/format ]] || read -r -n 20 version <"$dir/format"
  if [[ -L $dir || ! -d $dir || ! -r $dir || ! -x $dir ]]; then
    problem=foreign
  elif [[ $version ]]; then
    [[ $version == 1 ]] || problem=unknown_format
  else
    for entry in "${entries[@]}"; do
      [[ ! -e $entry || $entry == "$dir/format" ]] || problem=foreign
    done
  fi
  [[ -z $problem ]]
}

# read_process PID: sets process to the fields of /proc/PID/stat after the name, which may hold anything.
read_process() {
  local line=''
  { IFS= read -r -d '' line <"/proc/$1/stat"; } 2>/dev/null
  line=${line##*) }
  # shellcheck disable=SC2206 # one letter and numbers
  process=($line)
  [[ $line && ${process[0]} != [ZX] ]]
}

# A pid alone proves nothing: it repeats after a resume and in a fork.
leader_is_alive() {
  [[ $pid && $job_box == "$box" && $job_boot == "$boot" ]] && read_process "$pid" && [[ ${process[19]} == "$ticks" ]]
}

# wait_for_end MILLISECONDS: waits that long for the job to end, and sets status. It stays empty for a job that never started.
wait_for_end() {
  local give_up=$((${EPOCHREALTIME/./} + $1 * 1000))
  read_records
  [[ -z $status && -d $dir ]] || return 0
  {
    if lock -s "$1"; then
      has_started || return 0
      # With no supervisor there is no lock to wait on, though the command may live on.
      while [[ -z $status ]] && leader_is_alive; do
        if ((${EPOCHREALTIME/./} < give_up)); then sleep 0.1; else status=running; fi
      done
      status=${status:-lost}
    else
      read_records
      status=${status:-running}
    fi
  } 9<"$dir"
}

# emit_job NAME=VALUE...
# shellcheck disable=SC2120 # only the list adds any
emit_job() {
  emit job "id=$id" "status=$status" "exit_code=$exit_code" "started_at=$started_at" "ended_at=$ended_at" "now=$EPOCHREALTIME" "$@"
}

# emit_log NAME OFFSET LENGTH TAIL: LENGTH bytes from OFFSET, and the last TAIL bytes.
emit_log() {
  local log=$dir/$1.log offset=$2 length=$3 tail=$4 size=0
  ! has_output "$1" || size=$(($(stat -Lc %s -- "$log") - 1))
  emit "$1" "size=$size"
  if ((length > 0 && tail > 0 && offset + length + tail >= size)); then length=$size tail=0; fi
  ((length = length < size - offset ? length : size - offset, tail = tail < size ? tail : size))
  ((length <= 0)) || emit "$1_chunk" "offset=$offset" "data=$(read_bytes "$log" $((1 + offset)) "$length" | base64 -w0)"
  ((tail <= 0)) || emit "$1_chunk" "offset=$((size - tail))" "data=$(read_bytes "$log" $((1 + size - tail)) "$tail" | base64 -w0)"
}

# report MILLISECONDS: waits that long, and answers with the job and the parts of its logs that were asked for.
report() {
  wait_for_end "$1"
  [[ $status ]] || refuse unknown_job
  emit_job
  [[ ! -f $dir/survivors ]] || emit survivors "names=$(head -c 400 -- "$dir/survivors" | base64 -w0)"
  [[ ! -e $dir/incomplete ]] || emit incomplete
  emit_log stdout "$stdout_offset" "$stdout_length" "$stdout_tail"
  emit_log stderr "$stderr_offset" "$stderr_length" "$stderr_tail"
  finish
}
