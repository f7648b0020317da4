# shellcheck shell=bash
# Lists a tree, nearest entries first, and says which of them are binary files.
source walk.sh

declare depth limit

mapfile -d '' entries < <(
  walk "$depth" -printf '%d %p/%y/%s\0' | sort -z -k1,1n -k2 | head -zn "$limit"
  printf '%s\0' "${PIPESTATUS[0]}"
)
[[ ${entries[-1]} != 124 ]] || emit timed_out
unset 'entries[-1]'

files=()
for entry in "${entries[@]}"; do
  [[ ! $entry =~ ^[0-9]+\ (.*)/f/[1-9][0-9]*$ ]] || files+=("${BASH_REMATCH[1]}")
done
emit entries "data=$(printf '%s\0' "${entries[@]}" | base64 -w0)"
((${#files[@]} == 0)) || emit binary "data=$(printf '%s\0' "${files[@]}" | timeout 2 xargs -0 grep -sILZ '' -- | base64 -w0)"
finish
