# shellcheck shell=bash
# Reads a job's records. docs/jobs.md has the format. Nothing here writes.
#
# A record is the name of a file in the job's folder, which neither grep nor sed can reach. Each is also a line of the
# job's copy under /tmp, which outlasts whatever happens to the home directory while the machine runs.
source ../guest/lib.sh
source format1.sh

declare box
read -r boot </proc/sys/kernel/random/boot_id
# Where /tmp is closed to the shell, it has a TMPDIR.
copy_folders=("/tmp/.chatgpt-box-mcp-jobs-$UID" ${TMPDIR:+"$TMPDIR/.chatgpt-box-mcp-jobs-$UID"})
copies='' format=2

select_job() {
  id=$1 dir=$state/jobs/$1
}

find_copies() {
  for copies in "${copy_folders[@]}"; do
    [[ -L $copies || ! -d $copies || ! -O $copies ]] || return 0
  done
  copies=''
  return 1
}

is_time() {
  [[ $1 == [1-9]*([0-9])?(.+([0-9])) && $1 != [0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]* ]]
}

# The records are only files of the user's, so every value is checked before it is used.
read_records() {
  status='' exit_code='' started_at='' ended_at='' pid='' ticks='' claim='' supervisor='' supervisor_ticks='' job_boot='' job_box=''
  job_request='' job_call='' has_terminal=0 gaps=() records=()
  if ((format == 1)); then read_format_1; else read_format_2; fi
  [[ $status == @(succeeded|failed|cancelled|timed_out) ]] || status='' exit_code='' ended_at=''
  [[ $pid == [1-9]*([0-9]) ]] || pid=''
  [[ $exit_code == [0-9]?([0-9])?([0-9]) ]] || exit_code=''
  is_time "$started_at" || started_at=''
  is_time "$ended_at" || ended_at=''
}

# shellcheck disable=SC2034 # for the parts that follow
read_format_2() {
  local record fields IFS=. -
  if { [[ $copies ]] || find_copies; } && [[ -f $copies/$id ]]; then mapfile -t records <"$copies/$id"; fi
  claim=${records[0]-}
  [[ $claim == claim.* || ! -f $dir/claim ]] || read -r -n 200 claim <"$dir/claim"
  records=("$dir"/*.* "${records[@]:1}" "$claim")
  set -f
  for record in "${records[@]}"; do
    # shellcheck disable=SC2206 # split at the dots
    fields=(${record##*/})
    case ${fields[0]-}:${#fields[@]} in
    claim:5) [[ $record != "$claim" ]] || supervisor=${fields[1]} supervisor_ticks=${fields[2]} job_boot=${fields[3]} job_box=${fields[4]} ;;
    request:5) job_request=${fields[2]} job_call=${fields[3]} && [[ ${fields[4]} == terminal ]] && has_terminal=1 ;;
    start:5) pid=${fields[1]} ticks=${fields[2]} started_at=${fields[3]}.${fields[4]} ;;
    end:5) status=${fields[1]} exit_code=${fields[2]} ended_at=${fields[3]}.${fields[4]} ;;
    gap:3) [[ ${fields[1]} != std@(out|err) || ${fields[2]} != +([0-9]) ]] || gaps+=("${fields[1]}_gap offset=${fields[2]::16}") ;;
    esac
  done
}

# Any trace of a start counts, so that damage to one record cannot make a command run again.
has_started() {
  read_records
  [[ $status || $pid || $claim || $job_request ]] || { ((format == 1)) && format_1_has_traces; }
}

# Sets format, or problem if the folder was not written by us, or is in a format that we do not know.
check_format() {
  local version='' entry
  problem='' format=2
  [[ -e $dir || -L $dir ]] || return 0
  # Listed first: a launcher may be writing, and its format file comes before all others.
  local entries=("$dir"/*)
  [[ ! -f $dir/format ]] || read -r -n 20 version <"$dir/format"
  if [[ -L $dir || ! -d $dir ]]; then
    problem=foreign
  elif [[ ! -r $dir || ! -x $dir ]]; then
    problem=closed
  elif [[ $version == [12] ]]; then
    format=$version
  elif [[ $version == +([0-9]) ]]; then
    problem=unknown_format
  else
    for entry in "${entries[@]}"; do
      [[ ! -e $entry || $entry == "$dir/format" ]] || problem=foreign
    done
  fi
  [[ -z $problem ]]
}

# A folder that cannot be read must not pass for one that is empty.
check_access() {
  local closed
  for closed in "$state" "$state/jobs"; do
    [[ ! -e $closed || (-r $closed && -x $closed) ]] || refuse_closed
  done
}

# open_job ID: selects a job whose folder, if it has one, can be understood. One that has a supervisor will be repaired.
open_job() {
  select_job "$1"
  check_access
  check_format || { read_records && supervisor_is_alive; } || refuse_folder
}

refuse_folder() {
  local closed=$dir
  [[ $problem != closed ]] || refuse_closed
  refuse "$problem"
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

# is_alive PID TICKS: a pid alone proves nothing, since it repeats after a resume and in a fork.
is_alive() {
  [[ $1 == +([0-9]) && $job_box == "$box" && $job_boot == "$boot" ]] && read_process "$1" && [[ ${process[19]} == "$2" ]]
}

leader_is_alive() {
  is_alive "$pid" "$ticks"
}

supervisor_is_alive() {
  is_alive "$supervisor" "$supervisor_ticks"
}

# Sets marks to the ids that live processes carry.
read_marks() {
  marks=$(grep -shzxE "BOX_MCP_JOB=$box/job_[0-9a-f]{32}" /proc/[0-9]*/environ | tr '\0' '\n' | cut -d/ -f2 | sort -u)
}

is_marked() {
  [[ ${marks_are_read-} ]] || read_marks
  [[ $marks == *"$id"* ]]
}

# Sets status. It stays empty for a job that never started.
read_status() {
  local started=''
  ! has_started || started=1
  [[ -z $status ]] || return 0
  if supervisor_is_alive || leader_is_alive || format_1_is_locked || is_marked; then
    status=running
  elif [[ $started ]]; then
    read_records # it may have ended just now
    status=${status:-lost}
  fi
}

# emit_job NAME=VALUE...
# shellcheck disable=SC2120 # only the list adds any
emit_job() {
  local seen_at=''
  if [[ $status == lost ]]; then
    if ((format == 1)); then
      seen_at=$(stat -c %.3Y -- "$dir"/std{out,err}.log | sort -n | tail -1)
    elif [[ -f $dir/alive ]]; then
      read -r -n 20 seen_at <"$dir/alive"
    fi
    is_time "$seen_at" || seen_at=''
  fi
  emit job "id=$id" "status=$status" "exit_code=$exit_code" "started_at=$started_at" "ended_at=$ended_at" "seen_at=$seen_at" \
    "now=$EPOCHREALTIME" "terminal=$has_terminal" "$@"
}
