# shellcheck shell=bash
# Gives for each file its size, the byte range of the lines asked for, and up to LENGTH bytes of that with a margin on
# each side. Offsets into a UTF-16 file count the bytes of its UTF-8 form.
source locate.sh
source text.sh

declare length margin raw count_up_to always_number
declare -a part_path part_from part_first_line part_last_line

# bytes_in_lines COUNT
bytes_in_lines() {
  if [[ $form == plain || $form == binary ]]; then head -n "$1" -- "$real"; else as_lines "$real" | head -n "$1"; fi | wc -c
}

# text_bytes OFFSET LENGTH
text_bytes() {
  if [[ $form == utf16 ]]; then as_text "$real" | tail -c +$(($1 + 1)) | head -c "$2"; else read_bytes "$real" "$1" "$2"; fi
}

# read_part NUMBER
read_part() {
  local from=${part_from[$1]} first_line=${part_first_line[$1]} last_line=${part_last_line[$1]}
  local size end to start=0 line='' lines='' offset wanted data=''
  locate "${part_path[$1]}"
  require_file
  size=$(stat -c %s -- "$real")
  sniff "$real"
  [[ $raw$form != 1utf16 ]] || form=binary
  end=$size
  [[ $form != utf16 ]] || end=$(as_text "$real" | wc -c)

  to=$end
  ((last_line == 0)) || to=$(bytes_in_lines "$last_line")
  ((first_line <= 1)) || start=$(bytes_in_lines $((first_line - 1)))
  if ((from <= start)); then
    from=$start line=$((first_line > 1 ? first_line : 1))
  elif ((!raw && (size <= count_up_to || always_number))); then
    line=$(($(as_lines "$real" | head -c "$from" | wc -l) + 1))
  fi
  ((wanted = length < to - from ? length : to - from, offset = from > margin ? from - margin : 0))
  ((wanted <= 0)) || data=$(text_bytes "$offset" $((from - offset + wanted + margin)) | base64 -w0)
  # The server counts the lines of a file that it gets whole.
  ((raw || size > count_up_to || wanted == end)) || lines=$(as_lines "$real" | grep -ac '')
  emit part "form=$form" "size=$size" "end=$end" "from=$from" "to=$to" "line=$line" "lines=$lines" "offset=$offset" "data=$data"
}

if ((${#part_path[@]} == 1)); then
  read_part 0
  finish
fi
# Each file is read in a subshell, so that its refusal ends only that.
for number in "${!part_path[@]}"; do
  emit "$(
    # shellcheck disable=SC2317 # called by locate.sh
    refuse() { echo unread "reason=$1" "${@:2}" "index=$number" && exit; }
    read_part "$number"
  )"
done
finish
