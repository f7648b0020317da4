# shellcheck shell=bash
# Waits until a file has a given content, as commands see it.
source locate.sh

declare path
decode path "$1"
size=$2 hash=$3 give_up=$((${EPOCHREALTIME/./} + $4 * 1000)) pause=2
locate "$path"
[[ ! -e $real || -f $real || -d $real ]] || refuse special "$index"

until [[ -f $real && $(stat -c %s -- "$real") == "$size" ]] && { [[ ! -r $real ]] || has_hash "$real" "$hash"; }; do
  ((${EPOCHREALTIME/./} < give_up)) || finish
  printf -v seconds 0.%03d "$pause"
  sleep "$seconds"
  ((pause = pause < 64 ? pause * 2 : pause))
done
emit visible yes
finish
