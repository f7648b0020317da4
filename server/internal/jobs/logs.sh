# shellcheck shell=bash
# Reads a job's logs. A log is segments, each named by its offset. In format 1 it is one file, after a NUL.
source record.sh

# measure_log NAME: sets segments with their starts and sizes, and the size of the whole. It fails if there is none.
# It sets short to all of a short log, if that can be sent without base64.
measure_log() {
  local file text tries found=("$dir/$1.log")
  for ((tries = 0; tries < 3; tries++)); do
    segments=() starts=() sizes=() size=0 short='' skip=$((format == 1))
    ((skip)) || found=("$dir/$1".[0-9]*)
    for file in "${found[@]}"; do
      [[ -f $file && -r $file && ${file##*.} == @(log|+([0-9])) ]] || continue
      segments+=("$file")
      if ((skip)); then starts+=(0); else starts+=($((10#${file##*.}))); fi
    done
    ((${#segments[@]})) || return 1
    # Reading measures a short one, which saves a program. It meets the end of the file only if there is no NUL.
    if ((${#segments[@]} == 1)) && ! IFS= read -r -d '' -n 4096 text <"${segments[0]}"; then
      sizes=("${#text}")
      [[ $text == *[[:ascii:]]* ]] || short=$text
    else
      # shellcheck disable=SC2207 # numbers
      sizes=($(exec stat -Lc %s -- "${segments[@]}"))
    fi
    # The cap can remove a segment meanwhile.
    ((${#sizes[@]} == ${#segments[@]})) || continue
    ((sizes[0] -= sizes[0] ? skip : 0, size = starts[-1] + sizes[-1]))
    return 0
  done
  segments=()
  return 1
}

# each_piece OFFSET LENGTH COMMAND...: adds SEGMENT OFFSET LENGTH to the command for each piece of the log that was
# measured, until LENGTH bytes that were kept have been covered.
each_piece() {
  local i from count left=$2
  for i in "${!segments[@]}"; do
    ((from = $1 > starts[i] ? $1 : starts[i], count = starts[i] + sizes[i] - from, count = count < left ? count : left, count > 0)) || continue
    "${@:3}" "$i" "$from" "$count"
    ((left -= count))
  done
}

read_piece() {
  read_bytes "${segments[$1]}" $(($2 - starts[$1] + skip)) "$3"
}

emit_piece() {
  local quoted=''
  [[ -z $short ]] || ((skip)) || printf -v quoted %q "${short:$3-starts[0]:$4}"
  # That length means an octal escape for every byte.
  if ((${#quoted} == 4 * $4 + 3)); then
    emit "$1_chunk" "offset=$3" "data=$quoted"
  elif [[ $status != running ]] && (($4 == sizes[$2] && !skip)); then
    emit "$1_chunk" "offset=$3" "data=$(exec base64 -w0 -- "${segments[$2]}")"
  else
    emit "$1_chunk" "offset=$3" "data=$(read_piece "${@:2}" | base64 -w0)"
  fi
}

# emit_log NAME OFFSET LENGTH TAIL: LENGTH bytes from OFFSET, and the last TAIL bytes.
emit_log() {
  local offset=$2 length=$3 tail=$4 i end=0
  measure_log "$1" || [[ $status == cancelled && -z $pid && ! -e $dir/cancel ]] || emit damaged
  emit "$1" "size=$size" "scrambled=$((format > 1))"
  for i in "${!segments[@]}"; do
    ((starts[i] <= end)) || emit "$1_hole" "from=$end" "to=${starts[i]}"
    ((end = starts[i] + sizes[i]))
  done
  ((size)) || return 0
  if ((length > 0 && tail > 0 && offset + length + tail >= size)); then length=$size tail=0; fi
  each_piece "$offset" "$length" emit_piece "$1"
  each_piece $((size - tail)) "$tail" emit_piece "$1"
}
