# shellcheck shell=bash
# Writes a commit into the history, and keeps that within its limits. docs/changes.md has the format.
source history.sh
source stage.sh

declare max_changes max_age max_bytes max_change_bytes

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
  { printf '%s\0' "${entries[@]}" && exec cat -- "$payload" "${copies[@]}"; } | base64 -w0 |
    { umask 077 && exec tr "$plain" "$disguised" >"$record"; }
  [[ ${PIPESTATUS[*]} == '0 0 0' ]] || { forget_change && not_kept=no_room; }
}

forget_change() {
  local found=("$changes"/*-"$id")
  [[ ! -e ${found[0]} ]] || rm -f -- "${found[@]}"
}

prune_history() {
  local at total=0 stale=() oldest=$((EPOCHSECONDS - max_age / 1000))
  find_records
  for ((at = ${#records[@]} - 1; at >= 0; at--)); do
    describe_record "${records[at]}"
    (((total += record_bytes) <= max_bytes && ${#records[@]} - at <= max_changes && record_seconds >= oldest)) || stale+=("${records[at]}")
  done
  ((${#stale[@]} == 0)) || rm -f -- "${stale[@]}"
}
