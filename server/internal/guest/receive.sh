# shellcheck shell=bash
# Follows lib.sh in a program that is sent with a payload.
source lib.sh

declare payload_inline payload_token payload_parts payload_sum payload_wait payload_lease_from payload_lease_until payload_lease_sent

# Where the file API's /tmp is not the shell's, the shell knows it as TMPDIR.
inboxes=(/tmp/.chatgpt-box-mcp ${TMPDIR:+"$TMPDIR/.chatgpt-box-mcp"})

# For what must stay out of the home directory, where the user searches and cleans.
scratch=/tmp/.chatgpt-box-mcp-commits-$UID
[[ ! -d ${TMPDIR-} || ! -w $TMPDIR ]] || scratch=$TMPDIR/.chatgpt-box-mcp-commits-$UID

make_scratch() {
  [[ -d $scratch ]] || (umask 077 && exec mkdir -p -- "$scratch")
}

# require_lease [MILLISECONDS]: refuses a request that was held up on its way, or was sent before that time. It gives
# this box's clock, by which a sender who is still there can renew the lease.
require_lease() {
  local now=$((${EPOCHREALTIME/./} / 1000))
  ((payload_lease_from <= now && now <= payload_lease_until && ${1:-0} <= payload_lease_sent)) ||
    refuse late "detail=$(printf %d "$now" | base64)"
}

# Sets parts to the payload's files, and succeeds if all are there.
find_parts() {
  local folder number
  for folder in "${inboxes[@]}" "$scratch"; do
    parts=()
    for ((number = 0; number < payload_parts; number++)); do
      [[ -s $folder/$payload_token-$number ]] || continue 2
      parts+=("$folder/$payload_token-$number")
    done
    return 0
  done
  return 1
}

# receive FILE: stores the payload there. If it cannot, it sets problem to the reason for which to refuse.
# shellcheck disable=SC2034 # the caller reads problem
receive() {
  local give_up=$((${EPOCHREALTIME/./} + payload_wait * 1000)) interval=1 parts
  problem=cannot_record
  ((payload_parts)) || {
    printf %b "$payload_inline" >"$1"
    return
  }
  while :; do
    if find_parts; then
      # A part can vanish meanwhile, when another attempt finishes.
      cat -- "${parts[@]}" >"$1" || ! find_parts || return 1
      [[ $(exec cksum <"$1") != "$payload_sum" ]] || return 0
    fi
    problem=no_payload
    ((${EPOCHREALTIME/./} < give_up)) || return 1
    problem=cannot_record
    pause "$interval"
    ((interval = interval < 32 ? interval + 1 : interval))
  done
}

# discard_payload [-o TEST]: removes the payload, what else that test of find's picks, and whatever was left an hour
# ago: payloads that came late, and the journals of commits. The answer does not wait for it.
# shellcheck disable=SC2120 # most callers have no test
discard_payload() {
  find "${inboxes[@]}" "$scratch" "$uploads" -mindepth 1 -maxdepth 1 \( -name "${payload_token:-none}-*" -o -mmin +60 "$@" \) \
    -exec rm -rf -- {} + </dev/null &>/dev/null 9<&- &
}
