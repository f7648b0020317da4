# shellcheck shell=bash
# Hands input to a job's terminal relay, which types it at most once and leaves a receipt. Then it reports on the job.
source ../guest/receive.sh
source claim.sh
source report.sh
source until.sh

declare job wait key call secret sent_at eof patience margin
began=${EPOCHREALTIME/./} result=''

# find_receipt CALL: sets result, offset and typed. CALL may be a pattern.
find_receipt() {
  local path
  # shellcheck disable=SC2231 # a pattern is meant
  for path in "$dir/input.$key".$1.*; do
    [[ ${path##*/} =~ ^input\.[0-9a-f]+\.[0-9a-f]+\.([a-z_]+)\.([0-9]{1,16})\.([0-9]{1,9})$ ]] || continue
    result=${BASH_REMATCH[1]} offset=$((10#${BASH_REMATCH[2]})) typed=${BASH_REMATCH[3]}
    [[ $1 == "$call" || $result == typed || $typed != 0 ]] && [[ $1 == "$call" || $result != other_text ]] && return 0
  done
  return 1
}

# The relay ignores a message that it has had, but writes its receipt again, should the folder have been deleted.
hand_over() {
  local file=- give_up=$((began + patience * 1000)) tries
  if ((${payload_parts:-0})); then
    make_copies || refuse cannot_record
    file=$copies/input.$call.$$
    receive "$file" || find_receipt "$call" || {
      rm -f -- "$file"
      refuse "$problem"
    }
  fi
  measure_log stdout
  for ((tries = 0; ${EPOCHREALTIME/./} < give_up + 2000000 || tries < 50; tries++)); do
    if find_receipt "$call" || ! leader_is_alive; then break; fi
    ((tries % 50)) || [[ ! -p /proc/$pid/fd/9 ]] || echo "$key $call $secret $sent_at $give_up $size $eof $file" >>"/proc/$pid/fd/9"
    pause 10
  done
  [[ $file == - ]] || rm -f -- "$file"
  [[ $result ]] || find_receipt "$call" || refuse unconfirmed # what was typed may have deleted it since
}

on_refusal() {
  ((${payload_parts:-0} == 0)) || [[ $1 == no_payload ]] || discard_payload
}

[[ -z $until_pattern ]] || check_pattern
open_job "$job"
read_status
wait_for_repair
[[ $status ]] || refuse unknown_job
if find_receipt "$call"; then
  :
elif ((has_terminal)) && [[ $status == running ]] && leader_is_alive; then
  hand_over
elif find_receipt '*'; then
  result=replayed
elif [[ $status == running ]] && ((!has_terminal)); then
  refuse no_terminal
else
  refuse ended
fi
((${payload_parts:-0} == 0)) || discard_payload

emit receipt "result=$result" "offset=$offset" "typed=$typed"
[[ $result == @(typed|replayed) ]] || wait=0
until_stdout=$offset stdout_offset=$((offset > margin ? offset - margin : 0))
report $((wait - (${EPOCHREALTIME/./} - began) / 1000))
