# shellcheck shell=bash
# Gives whole files for editing. Two paths to one file have the same identity, and only the first has the content.
source locate.sh

room=$1
mapfile -d '' paths < <(printf %s "$2" | base64 -d)
declare -A loaded=()

for index in "${!paths[@]}"; do
  locate "${paths[index]}"
  if [[ ! -e $real ]]; then
    check_ancestor
    emit file absent "$(printf %s "$real" | base64 -w0)"
    continue
  fi
  require_file
  read -r identity size < <(stat -c '%d:%i %s' -- "$real")
  if [[ ${loaded[$identity]-} ]]; then
    emit file present "$identity"
    continue
  fi
  loaded[$identity]=1
  (((room -= size) >= 0)) || refuse too_large "$index"
  # Bytes that are added meanwhile show as a conflict at the commit.
  emit file present "$identity" "$(slice "$real" 0 "$size" | base64 -w0)"
done
finish
