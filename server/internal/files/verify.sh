# shellcheck shell=bash
# Waits until a file has a given content, as commands see it. If it has another, says when that last changed.
source locate.sh

declare path
decode path "$1"
size=$2 hash=$3 give_up=$((${EPOCHREALTIME/./} + $4 * 1000)) pause=2
locate "$path"
[[ ! -e $real || -f $real || -d $real ]] || refuse special "$index"

until [[ -f $real && $(stat -c %s -- "$real") == "$size" ]] && { [[ ! -r $real ]] || has_hash "$real" "$hash"; }; do
  if ((${EPOCHREALTIME/./} >= give_up)); then
    [[ ! -f $real ]] || emit changed_at "$(stat -c %.3Z -- "$real")" "$EPOCHREALTIME"
    finish
  fi
  printf -v seconds 0.%03d "$pause"
  sleep "$seconds"
  ((pause = pause < 64 ? pause * 2 : pause))
done
emit visible yes
finish
