# shellcheck shell=bash
# Lists the newest jobs with the start of their scripts, and writes nothing.
source record.sh

declare limit preview
listed=0
cd -- "$state/jobs" 2>/dev/null || finish

# Each line is a directory's name and its start record, whose fifth field is the time.
while IFS=/ read -r name _; do
  select_job "$name"
  if [[ ! $name =~ ^job_[0-9a-f]{32}$ ]] || ! check_format; then continue; fi
  wait_for_end 0
  [[ $status ]] || continue # pruned just now
  if ((listed++ == limit)); then
    emit more
    break
  fi
  emit_job "script=$([[ -f $dir/script ]] && head -c "$preview" -- "$dir/script" | base64 -w0)"
done < <(find . -mindepth 2 -maxdepth 2 -name pid -type f -printf '%P\0' | xargs -0r grep -saHm1 . -- | sort -k5,5nr)
finish
