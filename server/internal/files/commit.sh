# shellcheck shell=bash
# Changes several files. All are checked and staged before the first is written.
#
# The payload is the inserted bytes of every file, then seven NUL-ended fields a file. A new file is the first HEAD
# and last TAIL bytes of the old one, around LENGTH bytes of the payload from OFFSET. The journal in the work
# directory lets a second attempt finish what a first began, and do nothing if it is done.
source locate.sh

work=$state/uploads/$1 data_length=$2 payload=$3

select_file() {
  local at=$((index * 7))
  old=${fields[at + 1]} new=${fields[at + 2]} head=${fields[at + 3]} tail=${fields[at + 4]}
  offset=${fields[at + 5]} length=${fields[at + 6]} staged=$work/new-$index real=${reals[index]}
}

# OLD is a hash, "absent" or "any".
require_unchanged() {
  case $old in
  any) ;;
  absent) [[ ! -e $real ]] ;;
  *) has_hash "$real" "$old" ;;
  esac || refuse conflict "$index"
}

# A rename is atomic, but only within one disk, and it would split hard links and change the owner.
can_rename() {
  [[ ! -e $real ]] ||
    [[ -O $real && -G $real && -w ${real%/*} && $(stat -c '%h %d' -- "$real") == "$(stat -c '1 %d' -- "$staged")" ]]
}

# The file grows first, which can be undone, so that a full disk stops the write before any of its text is lost.
write_in_place() {
  local size
  size=$(stat -c %s -- "$real") || return
  tail -c +$((size + 1)) -- "$staged" >>"$real" || {
    truncate -s "$size" -- "$real" || refuse damaged "$index"
    return 1
  }
  { dd if="$staged" of="$real" conv=notrunc bs=64K status=none && truncate -r "$staged" -- "$real"; } || refuse damaged "$index"
}

stage() {
  require_unchanged
  if [[ -e $real ]]; then
    require_file
    [[ -w $real ]] || refuse denied "$index"
  else
    check_ancestor
    [[ -w $ancestor ]] || refuse denied "$index"
  fi
  {
    { ((head == 0)) || head -c "$head" -- "$real"; } &&
      slice "$work/payload" "$offset" "$length" &&
      { ((tail == 0)) || tail -c "$tail" -- "$real"; }
  } >"$staged" || refuse cannot_record
  has_hash "$staged" "$new" || refuse conflict "$index"
  [[ -e $real ]] || return 0
  # Extended attributes are kept where the disk has them; the mode must be.
  cp --attributes-only --preserve=all -- "$real" "$staged" 2>/dev/null ||
    chmod --reference="$real" -- "$staged" || refuse cannot_record
  touch -- "$staged"
}

put_in_place() {
  if can_rename; then
    { [[ -d ${real%/*} ]] || mkdir -p -- "${real%/*}"; } && mv -fT -- "$staged" "$real"
  else
    write_in_place
  fi
}

[[ ! -e $work/done ]] || finish
make_private "$work" || refuse cannot_record
exec 9<"$state/uploads"
flock -w 10 9 || refuse busy
[[ ! -e $work/done ]] || finish
trap 'rm -f -- "$work"/payload "$work"/new-*' EXIT

receive "$payload" "$work/payload" || refuse cannot_record
mapfile -d '' fields < <(tail -c +$((data_length + 1)) -- "$work/payload")

reals=() pending=()
for ((index = 0; index * 7 < ${#fields[@]}; index++)); do
  locate "${fields[index * 7]}"
  reals+=("$real")
  select_file
  if [[ -e $work/begun ]] && has_hash "$real" "$new"; then emit changed "$index"; else pending+=("$index"); fi
done
for index in "${pending[@]}"; do select_file && stage; done
# Staging takes time, so look once more for a writer that does not take our lock.
for index in "${pending[@]}"; do select_file && require_unchanged; done

: >"$work/begun" || refuse cannot_record
for index in "${pending[@]}"; do
  select_file
  put_in_place || refuse write_failed "$index"
  emit changed "$index"
done
: >"$work/done"
rm -f -- "$work"/piece-*
prune_uploads
finish
