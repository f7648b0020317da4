# shellcheck shell=bash
# Gives whole files for editing. For each path it names the first that leads to the same place, and the first that leads
# to the same file, which may be a hard link. Only that one has the content.
source locate.sh

declare dir room
declare -a paths
declare -A facts=() first_at=() first_of=()

locate "${paths[@]}" "$dir"
index=${#paths[@]} real=${reals[-1]}
[[ -d $real ]] || { require_existing && refuse not_a_directory "index=$index"; }
while IFS= read -r -d '' line; do
  facts[/${line#*/}]=${line%% /*}
done < <(exec stat --printf '%d:%i %a %s %n\0' -- "${reals[@]}" 2>/dev/null)

for index in "${!paths[@]}"; do
  real=${reals[index]} given=${paths[index]} link='' target='' identity=${reals[index]} mode=0 size=0 kind=absent content=''
  [[ $given == /* ]] || given=$HOME/$given
  if [[ -L $given ]]; then
    link=$(readlink -n -- "$given" | base64 -w0)
    target=$(printf %s "${real#"$home"/}" | base64 -w0)
  fi
  if [[ -e $real && ${facts[$real]-} ]]; then
    require_file
    kind=file line=${facts[$real]} identity=${facts[$real]%% *}
    size=${line##* } line=${line% *} mode=${line#* }
  else
    check_ancestor
  fi
  : "${first_at[$real]:=$index}" "${first_of[$identity]:=$index}"
  if [[ $kind == absent || ${first_of[$identity]} != "$index" ]]; then
    :
  elif ((size > room)); then
    kind=large
  else
    # Bytes that are added meanwhile show as a conflict at the commit.
    content=$(head -c "$size" -- "$real" | base64 -w0)
    ((room -= size))
  fi
  emit file "kind=$kind" "place=${first_at[$real]}" "same=${first_of[$identity]}" "mode=$((8#$mode))" "link=$link" "target=$target" "content=$content"
done
finish
