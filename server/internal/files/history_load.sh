# shellcheck shell=bash
# Gives one page of a record, or nothing if there is no such record.
source history.sh

declare id offset length

[[ ! -d $changes || -r $changes ]] || refuse cannot_record
find_records "$id"
((${#records[@]} > 0)) || finish
record=${records[-1]}
describe_record "$record"
emit page "time=$record_seconds" "size=$(stat -c %s -- "$record" || echo 0)" \
  "text=$(read_bytes "$record" "$offset" "$length" | undisguise | tr -d '\n')"
finish
