# shellcheck shell=bash
# The supervisor: a detached process that holds a job's lock on descriptor 9, runs its script, and records the end.
source claim.sh
source kill.sh

# Set by the launcher.
declare kind kill_after

# relay LOG: output goes through a pipe, because "echo >/dev/stderr" would truncate a log that was handed over as a file.
relay() {
  exec >/dev/null 3>&- 4>&- 5>&- 9<&-
  cat >>"$1" || {
    # The disk is full. Keep reading, so that the command does not die of a broken pipe.
    : >"$dir/incomplete"
    cat
  }
  echo >&7
}

# Waits until the relays have stored what the script wrote, but not for a child that it left in the background.
drain() {
  local open=2 tries
  for ((tries = 0; tries < 40 && open > 0; tries++)); do
    if read -r -t 0.025 -u 7; then
      ((open--))
    elif ! read -r -t 0 <"/proc/$1/fd/0" && ! read -r -t 0 <"/proc/$2/fd/0"; then
      break
    fi
  done
}

# The start record is written by the process that then becomes the script: no record means that nothing ran.
exec_job() {
  read_process "$BASHPID"
  echo "$BASHPID ${process[19]} $boot $box $EPOCHREALTIME" >"$dir/pid" || {
    : >"$dir/pid"
    exit
  }
  export BOX_MCP_JOB=$box/$id PAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat EDITOR=false VISUAL=false GIT_EDITOR=true \
    GIT_TERMINAL_PROMPT=0 GH_PROMPT_DISABLED=1 PIP_NO_INPUT=1 DEBIAN_FRONTEND=noninteractive PYTHONUNBUFFERED=1
  local setsid
  hash setsid && setsid=${BASH_CMDS[setsid]}
  restore_user_environment
  # Bash ignores these two in a child that "&" starts.
  trap - INT QUIT
  exec "$setsid" "$BASH" "$dir/script" >&3 2>&4 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9<&-
}

# Writes a line to descriptor 6 before and after it ends the job. The supervisor closes its input to call it off.
enforce_timeout() {
  exec >/dev/null 3>&- 4>&- 5>&-
  read -r -t "$kill_after"
  (($? > 128)) || return 0
  echo >&6
  end_job 5000
  echo >&6
}

# Markers sort by the time at which their runs ended, so a long run is not pruned the moment it finishes.
prune() {
  : >"$state/prunable/${EPOCHREALTIME/./}-$id"
  local markers=("$state"/prunable/*-job_*) old doomed=()
  ((${#markers[@]} > 200)) || return 0
  for old in "${markers[@]:0:${#markers[@]}-200}"; do doomed+=("$state/jobs/${old##*-}" "$old"); done
  rm -rf -- "${doomed[@]}"
}

# Descriptor 5 leads to the launcher, which goes on once the start record exists and 5 is closed.
supervise() {
  local out err code outcome=failed
  exec 7<> <(:)
  exec 3> >(relay "$dir/stdout.log")
  out=$!
  exec 4> >(relay "$dir/stderr.log")
  err=$!
  if ((kill_after > 0)); then
    exec 6<> <(:)
    exec 8> >(enforce_timeout)
  fi
  exec_job &
  exec 3>&- 4>&- 5>&-
  wait $!
  code=$?
  exec 8>&-
  [[ -s $dir/pid ]] || exit

  ((code)) || outcome=succeeded
  if ((kill_after > 0)) && read -r -t 0 -u 6; then
    outcome=timed_out
    read -r -u 6 && read -r -t 10 -u 6
  fi
  [[ ! -e $dir/cancel ]] || outcome=cancelled
  drain "$out" "$err"
  write_status "$outcome" "$code"
  exec 9<&-
  [[ $kind != command ]] || prune
}
