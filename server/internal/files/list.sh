# shellcheck shell=bash
# Lists a tree, nearest entries first, until it has LIMIT that git does not ignore.
source walk.sh

declare depth limit

# An entry is "PATH/TYPE/SIZE". A copy of its slashes in front makes it sort by depth.
exec 5< <(
  {
    walk "$depth" -printf '%p/%y/%s\0' | sed -z 'h; s|[^/]*||g; G; s/\x00/ /' | sorted || exit
    printf '.\0'
  } 4>&1 | sorted
)
take_notes
emit_notes

kept=() last=()
while ((${#kept[@]} < limit)) && mapfile -d '' -n "$limit" -u 5 entries && ((${#entries[@]} > 0)); do
  entries=("${entries[@]#* }")
  mark_ignored "${entries[@]%/?/*}"
  for entry in "${entries[@]}"; do
    if [[ ! ${ignored[${entry%/?/*}]-} ]]; then
      kept+=("$entry")
    elif ((${#last[@]} < limit)); then
      last+=("$entry")
    fi
  done
  ((${#entries[@]} == limit)) || break
  has_time || { emit timed_out && break; }
done
emit entries "data=$(printf '%s\0' "${kept[@]}" '' "${last[@]}" | base64 -w0)"
finish
