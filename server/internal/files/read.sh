# shellcheck shell=bash
# Gives a file's size, the byte range of the lines asked for, and up to LENGTH bytes of it with a margin on each side.
source locate.sh

declare path from first_line last_line length margin
locate "$path"
require_file

size=$(stat -c %s -- "$real")
to=$size
((last_line == 0)) || to=$(head -n "$last_line" -- "$real" | wc -c)
if ((first_line > 1)); then
  start=$(head -n $((first_line - 1)) -- "$real" | wc -c)
  ((from = start > from ? start : from))
fi
emit range "size=$size" "from=$from" "to=$to"

((length = length < to - from ? length : to - from, offset = from > margin ? from - margin : 0))
((length <= 0)) || emit chunk "offset=$offset" "data=$(read_bytes "$real" "$offset" $((from - offset + length + margin)) | base64 -w0)"
finish
