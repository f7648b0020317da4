# shellcheck shell=bash
# Writes a commit into the history, and keeps that within its limits. docs/changes.md has the format.
source history.sh
source stage.sh

declare max_changes max_age max_bytes max_change_bytes

early_copy=$journal.$$.copy early_version='' early_hash=''

# Copies the file that a write replaces while the payload is still on its way, which takes most of a write's time.
copy_early() {
  local file=${file_path[0]} version size changed hashed
  [[ $file == /* ]] || file=$HOME/$file
  [[ ${file_old[*]} == any && -f $file && -r $file ]] && ((payload_parts > 0)) || return 0
  version=$(exec stat -Lc '%s %.3Z:%i' -- "$file") || return 0
  size=${version% *} version=${version#* }
  changed=${version%:*} changed=${changed/./}
  # A second change within one tick of the disk's clock would not show.
  ((size <= max_change_bytes && changed + 20 < ${EPOCHREALTIME/./} / 1000)) || return 0
  exec {hashed}< <(exec sha256sum <"$file")
  base64 -w0 -- "$file" | tr "$plain" "$disguised" >"$early_copy"
  if [[ ${PIPESTATUS[*]} == '0 0' ]]; then early_version=$version; else drop_early_copy; fi
  read -r -u "$hashed" early_hash
  exec {hashed}<&-
}

drop_early_copy() {
  [[ -s $early_copy ]] && : >"$early_copy" && early_version=''
}

# After describe_files: takes the early copy's hash, unless the file has changed since.
check_early_copy() {
  if [[ $early_version && $early_version == "${versions[${reals[0]}]-}" ]]; then
    hashes[${reals[0]}]=${early_hash:0:64}
  else
    early_version=''
  fi
}

# Sets not_kept to the reason, if it cannot.
# shellcheck disable=SC2034 # the caller reads it
keep_change() {
  local entries=("change 1 ${#file_path[@]}") copies=() before after made record
  ((kept_bytes <= max_change_bytes)) || {
    not_kept=too_large
    return
  }
  for index in "${!file_path[@]}"; do
    select_file
    before=absent after=absent made=''
    if is_there; then
      [[ ${hashes[$content]} ]] || {
        not_kept=unreadable
        return
      }
      before=$kind:${modes[$real]}:${sizes[$real]}:${hashes[$content]} copies+=("$content")
    fi
    if [[ $new != absent ]]; then
      after=${new%:*}:${modes[$staged]}:$((head + file_length[index] + tail)):${new#*:}
      [[ $new == file:* ]] || after=link:777:${after#*:*:}
      made=${real#"${ancestors[index]}/"} made=${made//[^\/]/}
    fi
    entries+=("$before $after $head ${file_length[index]} $tail ${#made} ${file_path[index]}")
  done
  record=$changes/${EPOCHREALTIME/./}-$kept_bytes-$id
  [[ ! $early_version ]] || copies=()
  { printf '%s\0' "${entries[@]}" && exec cat -- "$payload" "${copies[@]}"; } | base64 -w0 |
    { umask 077 && exec tr "$plain" "$disguised" >"$record"; }
  [[ ${PIPESTATUS[*]} == '0 0 0' ]] && { [[ ! $early_version ]] || cat -- "$early_copy" >>"$record"; } && return
  not_kept=no_room
  forget_change
}

forget_change() {
  local found=("$changes"/*-"$id")
  [[ ! -e ${found[0]} ]] || rm -f -- "${found[@]}"
}

prune_history() {
  local at total=0 stale=() oldest=$((EPOCHSECONDS - max_age / 1000))
  find_records ''
  for ((at = ${#records[@]} - 1; at >= 0; at--)); do
    describe_record "${records[at]}"
    (((total += record_bytes) <= max_bytes && ${#records[@]} - at <= max_changes && record_seconds >= oldest)) || stale+=("${records[at]}")
  done
  ((${#stale[@]} == 0)) || rm -f -- "${stale[@]}"
}
