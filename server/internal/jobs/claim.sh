# shellcheck shell=bash
# What launching and cancelling share: claiming a job that has not started, and recording its status.
source record.sh

# claim: succeeds, holding the lock on descriptor 9, if the job has not started. Whoever holds the lock decides.
claim() {
  local tries
  make_private "$dir" "$state/prunable" || refuse cannot_record
  exec 9<"$dir"
  for ((tries = 0; tries < 100; tries++)); do
    if lock -x 50; then
      has_started || return 0
    elif ! has_started; then
      continue
    fi
    exec 9<&-
    return 1
  done
  refuse busy
}

# write_status STATUS EXIT_CODE: in place and at a fixed width, so that it needs no new space on a full disk.
# It goes through descriptor 3 because "declare -f", which copies it to the supervisor, drops the 1 from "1<>".
write_status() {
  printf '%-63s\n' "$1 $2 $EPOCHREALTIME" 3<>"$dir/status" >&3
}
