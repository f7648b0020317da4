# shellcheck shell=bash
# Waits for a job, and answers with it. Nothing here writes.
source logs.sh

declare until_pattern matched_at search_problem preview
declare stdout_offset stdout_length stdout_tail stderr_offset stderr_length stderr_tail

# wait_for_end MILLISECONDS: waits that long for the job to end or its output to match, and sets status.
# It polls, which starts no program and needs no lock that a restore could break.
wait_for_end() {
  local give_up=$((${EPOCHREALTIME/./} + $1 * 1000)) left interval=20
  while :; do
    read_status
    if [[ $until_pattern ]] && search_is_over; then return; fi
    [[ $status == running ]] && ((left = (give_up - ${EPOCHREALTIME/./}) / 1000, left > 0)) || return 0
    pause $((left < interval ? left : interval))
    # These looks do start programs, so they slow down.
    if [[ $until_pattern || -z $supervisor ]]; then ((interval += interval < 100 ? 4 : 0)); fi
  done
}

# A supervisor puts back a folder that was deleted or damaged, and its command file last.
wait_for_repair() {
  local tries
  for ((tries = 0; tries < 100; tries++)); do
    if [[ $status != running || -f $dir/command && -f $dir/stdout.0000000000000000 && -f $dir/stderr.0000000000000000 ]] || ! supervisor_is_alive; then return; fi
    pause 20
    read_status
  done
}

# Gives the labels for the stored start of the command. Format 1 has the script itself, and no cwd.
stored_command() {
  local file=$dir/command
  ((format == 2)) || file=$dir/script
  printf 'format=%d command=' "$format"
  [[ ! -f $file ]] || head -c "$preview" -- "$file" | base64 -w0
}

# report MILLISECONDS: waits that long, and answers with the job and the parts of its logs that were asked for.
report() {
  wait_for_end "$1"
  wait_for_repair
  [[ $status ]] || refuse unknown_job
  answer
}

answer() {
  local gap
  emit_job
  ((preview == 0)) || emit command "$(stored_command)"
  [[ -z $matched_at ]] || emit matched
  [[ -z $search_problem ]] || emit search_gave_up
  [[ ! -f $dir/survivors ]] || emit survivors "names=$(head -c 400 -- "$dir/survivors" | base64 -w0)"
  [[ ! -e $dir/incomplete ]] || emit incomplete
  for gap in "${gaps[@]}"; do emit "$gap"; done
  emit_log stdout "$stdout_offset" "$stdout_length" "$stdout_tail"
  emit_log stderr "$stderr_offset" "$stderr_length" "$stderr_tail"
  finish
}
