# shellcheck shell=bash
# What listing and searching share: one walk of the tree, and what git tracks and ignores in it.
source git.sh

declare path include exclude
declare -a dependencies
declare -A ignored=() tracked=() loaded=()
locate "$path"
require_existing

# The tests that a walk applies to every entry, before the glob's.
always=(-false)
if [[ -d $real ]]; then
  top=$real single=''
else
  require_file
  top=${real%/*} single=./${real##*/}
  emit single
fi
cd -- "$top" || refuse denied "index=$index"
# What stands before this came from the user's profile.
echo 'walk begins' >&2

dependency=(-false)
for name in "${dependencies[@]}"; do
  if [[ $name == */* ]]; then dependency+=(-o -path "*/$name"); else dependency+=(-o -name "$name"); fi
done

# note KIND [TEXT]: a record about the walk, which sorts before the sentinel ".", as its results sort after.
note() { printf '#%s %s\0' "$1" "${2-}"; }

# group PATH...: sets members[ROOT] to the indexes of the paths in each repository.
group() {
  local at=0 name
  members=()
  for name; do
    name=${name%/*}
    find_root "$top${name#.}"
    [[ ! $root ]] || members[$root]+=" $at"
    ((at += 1))
  done
}

# Sets specs to the names that are members of root, as paths from there.
from_root() {
  local at name
  specs=()
  for at in ${members[$root]}; do
    name=$top${names[at]#.}
    specs+=("${name#"$root"/}")
  done
}

# keep_tracked FOLDER...: sets entered to those in which git tracks something, and notes the others.
keep_tracked() {
  local names=("$@") specs name
  local -A members holds=()
  entered=()
  group "$@"
  for root in "${!members[@]}"; do
    from_root
    while IFS= read -r -d '' name; do holds[$root/${name%/}]=1; done < <(
      run_git --literal-pathspecs ls-files -z -- "${specs[@]}" 2>/dev/null | grep -zoFf <(printf '%s/\n' "${specs[@]//$'\n'/}") | uniq -z
    )
  done
  for name; do
    # A submodule has a file for its .git.
    if [[ ${holds[$top${name#.}]-} || -f $name/.git ]]; then entered+=("$name"); else note skipped "$name" >&4; fi
  done
}

# walk DEPTH ACTION...: runs find's ACTION on what the glob matches, and writes notes to descriptor 4.
# It sets all_entered to the dependency folders that it went into.
walk() {
  local depth=$1 folders=(.) folder slashes name found pruned entered
  local act=(\( "${always[@]}" \) -o ${include:+-regex "$include"} \( "${@:2}" \))
  all_entered=()
  if [[ $single ]]; then
    find "$single" "${@:2}"
    return
  fi
  while ((${#folders[@]} > 0)); do
    pruned=()
    for folder in "${folders[@]}"; do
      slashes=${folder//[^\/]/}
      [[ $folder == . ]] || find "$folder" -maxdepth 0 -regextype posix-extended "${act[@]}"
      {
        mapfile -d '' found < <(
          in_time find "$folder" -mindepth 1 -maxdepth $((depth - ${#slashes})) -regextype posix-extended ${exclude:+-regex "$exclude" -prune -o} \
            \( -type d -o -name .git \) \( "${dependency[@]}" \) -prune -fprint0 /dev/fd/8 -o "${act[@]}" 8>&1 >&3
          status=$?
          ((status == 0)) || note status "$status" >&4
        )
      } 3>&1
      for name in "${found[@]}"; do
        case $name in
        */.chatgpt-box-mcp | */.chatgpt-box-mcp-*) ;;
        */.git) [[ ! -d $name ]] || note skipped "$name" >&4 ;;
        *) pruned+=("$name") ;;
        esac
      done
    done
    keep_tracked "${pruned[@]}"
    folders=("${entered[@]}") all_entered+=("${entered[@]}")
    has_time || { note status 124 >&4 && return; }
  done
}

# In memory or not at all: a sort that spills would write, and would fail on a full disk.
sorted() { sort -zu -S 400M -T /dev/null; }

# take_notes: sets notes to those at the start of descriptor 5. If the sentinel is missing, the sort has failed.
take_notes() {
  local record
  notes=()
  while IFS= read -r -d '' -u 5 record && [[ $record != . ]]; do notes+=("$record"); done
  [[ $record == . ]] || refuse unsorted
}

emit_notes() {
  ((${#notes[@]} == 0)) || emit notes "data=$(printf '%s\0' "${notes[@]}" | base64 -w0)"
}

# Ignore rules do not apply to what git tracks, nor to the folders above that.
load_tracked() {
  local name
  tracked[$root]=1
  while IFS= read -r -d '' name; do
    name=$root/$name
    until [[ ${tracked[$name]-} ]]; do tracked[$name]=1 name=${name%/*}; done
  done < <(run_git ls-files -z --cached --ignored --exclude-standard 2>/dev/null)
}

# mark_ignored PATH...: sets ignored[PATH] for those that git ignores. With the index, each would cost a scan of it.
# shellcheck disable=SC2034 # for the parts that follow
mark_ignored() {
  local names=("$@") specs name
  local -A members
  group "$@"
  for root in "${!members[@]}"; do
    from_root
    while IFS= read -r -d '' name; do
      [[ ${loaded[$root]-} ]] || { loaded[$root]=1 && load_tracked; }
      name=$root${name#.}
      [[ ${tracked[$name]-} ]] || ignored[.${name#"$top"}]=1
    done < <(printf './%s\0' "${specs[@]}" | GIT_FLUSH=0 run_git check-ignore -z --no-index --stdin 2>/dev/null)
  done
}
