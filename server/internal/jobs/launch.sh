# shellcheck shell=bash
# Starts a job unless it has started already, then reports on it.
source ../guest/receive.sh
source supervise.sh

declare job kind request call kill_after cwd wait payload_parts
select_job "$job"

# A log starts with a NUL so that grep takes it for binary. Otherwise "grep -r word ." in the home directory would find
# its own output there, and chase it until the disk is full.
install_job() {
  echo 1 >"$dir/format" &&
    echo "$kind $request $call" >"$dir/request" &&
    receive "$dir/script" &&
    printf '\0' >"$dir/stdout.log" && printf '\0' >"$dir/stderr.log" &&
    write_status running -
}

start_supervisor() {
  local code
  code=$(
    echo unset BOX_MCP_CODE
    declare -p state box boot id dir kind kill_after user_path user_locale
    # Only what it needs: copying and parsing the rest would add milliseconds to every command.
    declare -f supervise relay drain exec_job prune read_process write_status restore_user_environment
    ((kill_after == 0)) || declare -f enforce_timeout end_job find_members signal_members read_records leader_is_alive
    echo supervise
  )
  # This returns when the last holder of descriptor 5 has closed it.
  # shellcheck disable=SC2016 # the supervisor expands it
  : "$(BOX_MCP_CODE=$code exec setsid -f bash -pc 'eval "$BOX_MCP_CODE"' 5>&1 </dev/null >/dev/null 2>&1)"
}

check_format || refuse "$problem"
if ! has_started; then
  cd -- "$HOME" || refuse bad_cwd
  [[ -z $cwd ]] || cd -- "$cwd" || refuse bad_cwd
  if claim; then
    install_job && start_supervisor
    has_started || {
      # The directory stays, since another launcher may be waiting for its lock.
      rm -f -- "$dir"/{request,script,stdout.log,stderr.log,status,pid}
      refuse "${problem:-cannot_record}"
    }
    exec 9<&-
  fi
fi
((payload_parts == 0)) || discard_payload

if [[ -f $dir/request ]]; then
  read -r -n 200 _ first_request first_call _ <"$dir/request"
  [[ $first_request == "$request" ]] || refuse other_request
  [[ $first_call == "$call" ]] || emit replayed
else
  emit replayed
fi
report "$wait"
