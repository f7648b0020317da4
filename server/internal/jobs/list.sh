# shellcheck shell=bash
# Lists every job that runs, and then the newest of the others. It writes nothing.
source report.sh

declare limit
declare -A started=() ended=() listed=()
check_access
read_marks
marks_are_read=1

for path in "$state"/jobs/job_*/{start,end}.*; do
  name=${path%/*} record=${path##*/}
  if [[ $record == end.* ]]; then ended[${name##*/}]=1; else started[${name##*/}]=${record#start.*.*.}; fi
done
unset 'started[job_*]'
for path in "$state"/jobs/job_*; do
  select_job "${path##*/}"
  [[ -z ${started[$id]-} && $id =~ ^job_[0-9a-f]{32}$ ]] || continue
  if ! check_format; then
    is_marked || emit skipped "id=$id"
    continue
  fi
  read_records
  [[ -z $started_at ]] || started[$id]=$started_at
  [[ -z $started_at || -z $status ]] || ended[$id]=1
done
# A job may run on though its folder has gone.
find_copies
for path in $marks ${copies:+"$copies"/job_*}; do
  select_job "${path##*/}"
  [[ -z ${started[$id]-} ]] || continue
  check_format
  read_status
  [[ $status != running ]] || started[$id]=${started_at:-0}
done
mapfile -t newest < <(for name in "${!started[@]}"; do echo "${started[$name]} $name"; done | sort -rn)

for wanted in running other; do
  for line in "${newest[@]}"; do
    select_job "${line##* }"
    [[ -z ${listed[$id]-} && ($wanted == other || -z ${ended[$id]-}) && $id =~ ^job_[0-9a-f]{32}$ ]] || continue
    check_format
    read_status
    if [[ $problem && $status != running ]]; then
      [[ $wanted == running ]] || emit skipped "id=$id"
    elif [[ $status == running || ($status && $wanted == other) ]]; then
      if ((${#listed[@]} >= 1000)) || { [[ $status != running ]] && ((${#listed[@]} >= limit)); }; then
        emit more
        finish
      fi
      ((repairs++ > 2)) || wait_for_repair
      listed[$id]=1
      emit_job "$(stored_command)"
    fi
  done
done
finish
