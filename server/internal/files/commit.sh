# shellcheck shell=bash
# Changes several files. All are staged, checked and kept in the history before the first is written.
source keep.sh

# Staged files are plain text, which a search would match. They are emptied and not removed, because one that is gone
# tells the next attempt that it was renamed.
empty_staged() {
  local file
  for file in "$uploads/$id.$$"-* "$journal.$$".*; do
    [[ ! -f $file || -L $file ]] || : >"$file" || { chmod 600 -- "$file" && : >"$file"; }
  done
}

# Waits until the program has ended, even by a kill, and then tidies up after it. The answer does not wait.
janitor() {
  local held_lock
  read -r held_lock
  read -r
  empty_staged
  [[ ! $held_lock ]] || marked begun || forget_change
  exec 9<&-
  marked ended || return 0
  prune_history
  discard_payload -o -name "$id.[0-9]*"
}

# Succeeds if an earlier attempt changed this file, even if something else has changed it again since.
was_changed() {
  local entry
  marked "said.changed index=$index" && return
  if marked "in_place.$index"; then
    has_state "$new" && return
    has_state "$old" || refuse damaged "index=$index"
  fi
  # A file that still holds its old content was not renamed over, whatever has become of the staged one.
  [[ $old == *:* && $old != "$new" ]] && has_state "$old" && return 1
  for entry in "$journal.renaming.$index".*; do
    [[ -e $entry ]] || continue
    entry=$uploads/$id.${entry##*.}-$index
    [[ -e $entry || -L $entry ]] || return 0
  done
  return 1
}

# Sets pending to the files that no earlier attempt changed.
resume() {
  pending=()
  for index in "${!file_path[@]}"; do
    select_file
    hash_file
    if was_changed; then
      say changed "index=$index"
      has_state "$new" || say changed_again "index=$index"
    else
      pending+=("$index")
    fi
  done
}

# A rename is atomic, but only within one disk, and it would split hard links and change the owner.
can_rename() {
  if is_regular; then
    [[ -O $real && -G $real && -w ${real%/*} && ${places[$real]-} == "${places[$staged]}" ]]
  else
    [[ -L $real || ${places[${ancestors[index]}/]#*:} == "${places[$staged]#*:}" ]]
  fi
}

# The file grows first, which can be undone, so that a full disk stops the write before any of its text is lost.
write_in_place() {
  local size
  [[ -r $staged ]] || chmod u+r -- "$staged"
  is_regular || {
    cp --preserve=mode -- "$staged" "$real" && return
    rm -f -- "$real"
    return 1
  }
  size=$(exec stat -c %s -- "$real") || return
  tail -c +$((size + 1)) -- "$staged" >>"$real" || {
    truncate -s "$size" -- "$real" || refuse damaged "index=$index"
    return 1
  }
  { dd if="$staged" of="$real" conv=notrunc bs=64K status=none && truncate -r "$staged" -- "$real"; } || refuse damaged "index=$index"
  [[ ${modes[$real]} == "${modes[$staged]}" ]] || chmod "${modes[$staged]}" -- "$real" || refuse damaged "index=$index"
}

put_in_place() {
  local target
  [[ -d ${real%/*} ]] || mkdir -p -- "${real%/*}" || return
  if [[ $new == link:* ]]; then
    IFS= read -r -d '' target <"$staged"
    ln -sfT -- "$target" "$staged" || return
  elif ! can_rename; then
    mark "in_place.$index" || refuse cannot_record
    write_in_place
    return
  fi
  mark "renaming.$index.$$" || refuse cannot_record
  mv -fT -- "$staged" "$real"
}

delete() {
  local folder=$real count
  mark "in_place.$index" || refuse cannot_record
  rm -f -- "$real" || return
  for ((count = 0; count < file_folders[index]; count++)); do
    folder=${folder%/*}
    rmdir -- "$folder" 2>/dev/null || break
  done
  return 0
}

repeat_if_ended
{ make_scratch && make_private "$uploads" "$changes"; } || refuse cannot_record
exec 9<"$scratch"
exec {janitor}> >(exec &>/dev/null && janitor)
copy_early
{ receive "$payload" || { [[ $problem == cannot_record ]] && drop_early_copy && receive "$payload"; }; } && problem=''
lock -x 10000 || problem=busy
repeat_if_ended
if [[ $problem ]]; then
  empty_staged
  [[ $problem != cannot_record ]] || discard_payload
  refuse "$problem"
fi
require_lease
echo locked >&"$janitor"

on_refusal() {
  local made=("$journal".said.changed*)
  empty_staged
  [[ -e ${made[0]} || $1 == damaged ]] || forget_change
  [[ $unsure || $1 == late ]] || end "$@"
}

pending=("${!file_path[@]}") replaced=''
if marked tried; then
  repeat_answer
  marked begun || forget_change
fi
mark tried
locate_files
! marked begun || resume
for index in "${pending[@]}"; do select_file && require_access && stage; done
describe_files
# A write checks no content, so it gives way to whatever changed its file after it was sent.
changed=${versions[${reals[0]}]-0} changed=${changed%:*}
[[ ${file_old[*]} != any ]] || marked begun || require_lease "${changed/./}"
check_early_copy
hash_files staged
for index in "${pending[@]}"; do
  select_file
  require_unchanged
  [[ $new != file:* || $staged == "$payload" || $new == "file:${hashes[$staged]-}" ]] || refuse conflict "index=$index"
  ! is_there || replaced=1
done
if ! marked begun; then
  not_kept=''
  keep_change
  # That took time, so look once more for a writer that does not take our lock.
  hash_files ''
  for index in "${pending[@]}"; do select_file && require_unchanged; done
  if [[ $not_kept ]]; then say not_kept "reason=$not_kept"; else say kept; fi
  [[ ! $replaced ]] || say replaced
  mark begun || refuse cannot_record
fi
for index in "${pending[@]}"; do
  select_file
  [[ $new != absent ]] || continue
  put_in_place || refuse write_failed "index=$index"
  say changed "index=$index"
done
# Files are deleted last, so that a move that is cut off loses nothing.
for index in "${pending[@]}"; do
  select_file
  [[ $new == absent ]] || continue
  delete || refuse write_failed "index=$index"
  say changed "index=$index"
done
end
