# shellcheck shell=bash
# Starts the driver for a visit unless it has been started before, then gives its report.
#
# The driver is detached, so a request that is cut off does not stop it between two steps. A visit whose page never
# opened may be tried again by a later call, but not by a resend of the same one.
source ../guest/receive.sh

declare visit fingerprint call driver wait least_time payload_parts state
declare -a chromes
record=$state/browser/$visit work=/tmp/.chatgpt-box-mcp-browser-$UID
[[ ! -d ${TMPDIR-} || ! -w $TMPDIR ]] || work=$TMPDIR/${work##*/}
first_fingerprint=$fingerprint first_call='' deadline=$((${EPOCHREALTIME/./} / 1000 + wait))

time_is_left() {
  left=$((deadline - ${EPOCHREALTIME/./} / 1000))
  ((left > ${1:-0}))
}

# The record outlives a stop, and its copy in /tmp outlives the user's cleaning of the home directory.
copy=$work/records/$visit
has_started() {
  [[ -e $record/started || -e $copy/started ]]
}

# Succeeds if this call must not start the driver.
is_claimed() {
  local request=$copy/request
  [[ -f $request ]] || request=$record/request
  [[ ! -f $request ]] || read -r -n 100 first_fingerprint first_call <"$request"
  has_started || [[ $first_call == "$call" ]]
}

# The request may hold a password, so it is awaited and removed even when it is not needed.
drop_request() {
  ((payload_parts)) || return 0
  is_claimed
  [[ $first_call == "$call" ]] || receive "$work/request.$$"
  rm -f -- "$work/request.$$"
  discard_payload
}

on_refusal() {
  [[ $1 == no_payload ]] || drop_request
}

start_driver() {
  local name chrome=''
  for name in "${chromes[@]}"; do
    chrome=$(type -P "$name") && break
  done
  [[ $chrome ]] || refuse no_chrome
  hash python3 || refuse no_python
  { make_private "$record" "$copy" && base64 -d <<<"$driver" >"$work/driver.zip"; } || refuse cannot_record
  receive "$work/request.$$" || { rm -f -- "$work/request.$$" && refuse "$problem"; }
  exec 8<"$work/request.$$"
  rm -f -- "$work/request.$$" "$record/report"
  { echo "$fingerprint $call" >"$record/request" && echo "$fingerprint $call" >"$copy/request"; } || refuse cannot_record
  time_is_left "$least_time" || left=$least_time
  (umask 077 && LC_ALL=C.UTF-8 exec setsid -f python3 -I "$work/driver.zip" "$chrome" "$work" "$record" "$left" <&8 8<&- &>"$work/driver.log")
  exec 8<&-
}

# Waits for the report, or else for the lock, which a driver holds until it ends.
await_turn() {
  local tries=0
  exec 9<"$work"
  until is_claimed && [[ -e $record/report ]]; do
    ((tries++ % 20)) || ! lock -x 0 || return 0
    if ! is_claimed; then
      time_is_left $((wait / 2)) || refuse browser_busy
    elif ! time_is_left; then
      emit running
      return 1
    fi
    pause 20
  done
}

{ [[ -d $work ]] || (umask 077 && exec mkdir -p -- "$work"); } || refuse cannot_record
ready=0
await_turn && ready=1
if ((ready)) && ! is_claimed; then
  start_driver
  await_turn || ready=0
fi
exec 9<&-

is_claimed
[[ $first_fingerprint == "$fingerprint" ]] || refuse other_request
[[ $first_call == "$call" ]] || emit replayed
! has_started || emit started
if [[ -f $record/report ]]; then
  emit report "data=$(base64 -w0 -- "$record/report")"
elif ((ready)) && ! has_started; then
  emit log "text=$(tail -c 500 -- "$work/driver.log" | base64 -w0)"
fi
drop_request
finish
