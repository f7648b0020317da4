# shellcheck shell=bash
# Gives whole files for editing. Two paths to one file have the same identity, and only the first has the content.
source locate.sh

declare room
declare -a paths
declare -A loaded=()

locate "${paths[@]}"
for index in "${!paths[@]}"; do
  real=${reals[index]}
  if [[ ! -e $real ]]; then
    check_ancestor
    emit file exists=0 "identity=$(printf %s "$real" | base64 -w0)" content=
    continue
  fi
  require_file
  read -r identity size < <(stat -c '%d:%i %s' -- "$real")
  if [[ ${loaded[$identity]-} ]]; then
    emit file exists=1 "identity=$identity" content=
    continue
  fi
  loaded[$identity]=1
  (((room -= size) >= 0)) || refuse too_large "index=$index"
  # Bytes that are added meanwhile show as a conflict at the commit.
  emit file exists=1 "identity=$identity" "content=$(read_bytes "$real" 0 "$size" | base64 -w0)"
done
finish
