# shellcheck shell=bash
# Changes several files. All are checked and staged before the first is written.
#
# A new file is the first HEAD and last TAIL bytes of the old one, around LENGTH bytes of the payload from OFFSET.
# The journal lets a second attempt finish what a first began, and give the first's answer if that has ended.
source ../guest/receive.sh
source locate.sh

declare token
declare -a file_path file_old file_new file_head file_tail file_offset file_length
journal=$uploads/$token.journal payload=$uploads/$token.$$

select_file() {
  old=${file_old[index]} new=${file_new[index]} head=${file_head[index]} tail=${file_tail[index]}
  real=${reals[index]} staged=$payload-$index
  # The payload of a plain write is the new file.
  ((${#file_path[@]} > 1 || head + tail > 0)) || staged=$payload
}

# Sets begun[INDEX] to the staged file that an earlier attempt was about to rename, or to "in_place", or to "changed".
# If an earlier attempt has ended, this one ends in the same way.
read_journal() {
  local entry at value
  begun=()
  [[ -f $journal ]] || return 0
  while read -r entry at value; do
    case $entry in
    file) [[ $at != +([0-9]) ]] || begun[10#$at]=$value ;;
    done | refused)
      for index in "${!begun[@]}"; do
        [[ ${begun[index]} != changed ]] || emit changed "index=$index"
      done
      unset -f on_refusal
      [[ ! -e $payload ]] || clean_up
      [[ $entry == 'done' ]] || refuse "$at" "$value"
      finish
      ;;
    esac
  done <"$journal"
}

clean_up() {
  local leftovers=("$uploads/$token".[0-9]*)
  [[ ! -e ${leftovers[0]} ]] || rm -f -- "${leftovers[@]}"
  discard_payload
}

# OLD is a hash, "absent" or "any".
is_unchanged() {
  case $old in
  any) ;;
  absent) [[ ! -e $real ]] ;;
  *) has_hash "$real" "$old" ;;
  esac
}

# Succeeds if an earlier attempt changed this file, even if something else has changed it again since.
was_changed() {
  case ${begun[index]-} in
  '') return 1 ;;
  changed) ;;
  in_place)
    has_hash "$real" "$new" && return
    is_unchanged || refuse damaged "index=$index"
    return 1
    ;;
  *) [[ ! -e $uploads/${begun[index]} ]] ;;
  esac
}

record_change() {
  echo "file $index changed" >>"$journal"
  emit changed "index=$index"
}

stage() {
  is_unchanged || refuse conflict "index=$index"
  if [[ -e $real ]]; then
    require_regular
    [[ -w $real ]] || refuse denied "index=$index"
  else
    check_ancestor
    [[ -w $ancestor ]] || refuse denied "index=$index"
  fi
  if [[ $staged != "$payload" ]]; then
    {
      { ((head == 0)) || head -c "$head" -- "$real"; } &&
        read_bytes "$payload" "${file_offset[index]}" "${file_length[index]}" &&
        { ((tail == 0)) || tail -c "$tail" -- "$real"; }
    } >"$staged" || refuse cannot_record
    has_hash "$staged" "$new" || refuse conflict "index=$index"
  fi
  [[ -e $real ]] || return 0
  # Extended attributes are kept where the disk has them; the mode must be.
  cp --attributes-only --preserve=all --no-preserve=timestamps -- "$real" "$staged" 2>/dev/null ||
    chmod --reference="$real" -- "$staged" || refuse cannot_record
}

# A rename is atomic, but only within one disk, and it would split hard links and change the owner.
can_rename() {
  [[ -e $real ]] || return 0
  [[ -O $real && -G $real && -w ${real%/*} ]] || return 1
  local places
  places=$(exec stat -c '%h %d' -- "$real" "$staged")
  [[ ${places%$'\n'*} == "${places#*$'\n'}" ]]
}

# The file grows first, which can be undone, so that a full disk stops the write before any of its text is lost.
write_in_place() {
  local size
  size=$(stat -c %s -- "$real") || return
  [[ -r $staged ]] || chmod u+r -- "$staged"
  tail -c +$((size + 1)) -- "$staged" >>"$real" || {
    truncate -s "$size" -- "$real" || refuse damaged "index=$index"
    return 1
  }
  { dd if="$staged" of="$real" conv=notrunc bs=64K status=none && truncate -r "$staged" -- "$real"; } || refuse damaged "index=$index"
}

put_in_place() {
  if can_rename; then
    echo "file $index ${staged##*/}" >>"$journal" || refuse cannot_record
    { [[ -d ${real%/*} ]] || mkdir -p -- "${real%/*}"; } && mv -fT -- "$staged" "$real"
  else
    echo "file $index in_place" >>"$journal" || refuse cannot_record
    write_in_place
  fi
}

read_journal
make_private "$uploads" || refuse cannot_record
receive "$payload" && problem=''
exec 9<"$uploads"
lock -x 10000 || problem=busy
read_journal
if [[ $problem ]]; then
  rm -f -- "$payload"
  [[ $problem != cannot_record ]] || discard_payload
  refuse "$problem"
fi

# From here a refusal is final, so that a request that arrives late meets it too.
on_refusal() {
  echo "refused $*" >>"$journal" && emit final
  clean_up
}

# What an earlier attempt did is reported first, so that no refusal can hide it.
for index in "${!begun[@]}"; do
  [[ ${begun[index]} == in_place ]] || ! was_changed || { record_change && begun[index]=changed; }
done
locate "${file_path[@]}"
pending=()
for index in "${!file_path[@]}"; do
  select_file
  if [[ ${begun[index]-} == changed ]]; then
    has_hash "$real" "$new" || emit changed_again "index=$index"
  elif was_changed; then
    record_change
  else
    pending+=("$index")
  fi
done
for index in "${pending[@]}"; do select_file && stage; done
# Staging takes time, so look once more for a writer that does not take our lock.
for index in "${pending[@]}"; do
  select_file
  is_unchanged || refuse conflict "index=$index"
done
for index in "${pending[@]}"; do
  select_file
  put_in_place || refuse write_failed "index=$index"
  record_change
done
echo 'done' >>"$journal"
clean_up
finish
