# shellcheck shell=bash
# Gives the start of each of the newest records.
source history.sh

declare limit head

[[ ! -d $changes || -r $changes ]] || refuse cannot_record
find_records ''
emit history "total=${#records[@]}"
((${#records[@]} > 0)) || finish
((${#records[@]} <= limit)) || records=("${records[@]:${#records[@]}-limit}")
mapfile -t heads < <(
  for record in "${records[@]}"; do
    text=''
    read -r -N "$head" text <"$record"
    printf '%s\n' "${text//$'\n'/}"
  done | undisguise
)
for ((at = ${#records[@]} - 1; at >= 0; at--)); do
  describe_record "${records[at]}"
  emit change "id=$record_id" "time=$record_seconds" "head=${heads[at]-}"
done
finish
