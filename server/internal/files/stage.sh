# shellcheck shell=bash disable=SC2034 # much of what is set here is for the parts that follow
# Prepares the files of a commit, and checks them, without changing any.
#
# A file's state is "absent", "file:SHA256" or "link:SHA256", and the old one may be "any". A new file is the first HEAD
# and last TAIL bytes of the old one, around LENGTH bytes of the payload from OFFSET.
source locate.sh
source journal.sh

declare max_change_bytes
declare -a file_path file_old file_new file_old_mode file_new_mode file_head file_tail file_offset file_length file_folders
declare -a ancestors=() pending=()
unsure=''
declare -A hashes=() modes=() sizes=() places=() versions=()

# The payload of a plain write is the new file.
payload=$journal.$$.payload
((${#file_path[@]} > 1 || file_head[0] + file_tail[0] > 0)) || payload=$uploads/$id.$$-0

# A symlink that is made or removed is not followed.
locate_files() {
  local folders=("${file_path[@]}") links=()
  for index in "${!file_path[@]}"; do
    [[ ${file_old[index]} == link:* || ${file_new[index]} == link:* ]] || continue
    links+=("$index") folders[index]=.
    [[ ${file_path[index]} != */* ]] || folders[index]=${file_path[index]%/*}/
  done
  locate "${folders[@]}"
  for index in "${links[@]}"; do reals[index]+=/${file_path[index]##*/}; done
}

select_file() {
  old=${file_old[index]} new=${file_new[index]} head=${file_head[index]} tail=${file_tail[index]}
  real=${reals[index]} staged=$uploads/$id.$$-$index
  # What a symlink holds is where it points.
  content=$real kind=file
  [[ ! -L $real ]] || content=$journal.$$.link-$index kind=link
}

is_there() { [[ -e $real || -L $real ]]; }
is_regular() { [[ -f $real && ! -L $real ]]; }

# hash_files [STAGED]: hashes the old content of each pending file, and its staged one if asked, with one program.
hash_files() {
  local names=() line
  for index in "${pending[@]}"; do
    select_file
    [[ $kind == file ]] || readlink -n -- "$real" >"$content"
    # What is overwritten unseen is hashed only for the history.
    if [[ $old != any ]] || { [[ $1 && ! ${hashes[$content]-} ]] && ((kept_bytes <= max_change_bytes)); }; then
      hashes[$content]=''
      [[ ! -f $content ]] || names+=("$content")
    fi
    [[ ! $1 || $new != file:* || $staged == "$payload" ]] || names+=("$staged")
  done
  ((${#names[@]} > 0)) || return 0
  mapfile -d '' names < <(exec sha256sum -z -- "${names[@]}" 2>/dev/null)
  for line in "${names[@]}"; do hashes[${line:66}]=${line:0:64}; done
}

hash_file() {
  [[ $kind == file ]] || readlink -n -- "$real" >"$content"
  hashes[$content]=''
  [[ ! -f $content ]] || hashes[$content]=$(exec sha256sum <"$content")
}

# has_state STATE: by the hash that was last taken.
has_state() {
  case $1 in
  any) ;;
  absent) ! is_there ;;
  *) [[ $1 == "$kind:${hashes[$content]:0:64}" ]] ;;
  esac
}

require_unchanged() {
  local given=${file_path[index]}
  [[ $given == /* ]] || given=$HOME/$given
  # No file is deleted by way of a symlink that has taken its name.
  [[ $new != absent || $old != file:* || ! -L $given ]] || refuse conflict "index=$index"
  has_state "$old" && [[ ! ${file_old_mode[index]} || ${modes[$real]-${file_old_mode[index]}} == "${file_old_mode[index]}" ]] && return
  # Had the journal been removed, this could be an earlier attempt's work. So the refusal is not called final.
  ! has_state "$new" || unsure=1
  refuse conflict "index=$index"
}

require_access() {
  check_ancestor
  ancestors[index]=$ancestor
  [[ -L $real || ! -e $real ]] || require_regular
  if is_regular && [[ $new == file:* && $old != absent ]]; then
    # An undo, which gives the old mode, may replace a read-only file.
    [[ -w $real || (${file_old_mode[index]} && -O $real) ]]
  else
    [[ -w $ancestor ]]
  fi || refuse denied "index=$index"
}

stage() {
  [[ $new != absent ]] || return 0
  if [[ $staged != "$payload" ]] && ! {
    { ((head == 0)) || head -c "$head" -- "$real"; } &&
      { ((file_length[index] == 0)) || read_bytes "$payload" "${file_offset[index]}" "${file_length[index]}"; } &&
      { ((tail == 0)) || tail -c "$tail" -- "$real"; }
  } >"$staged"; then
    hash_file
    require_unchanged
    refuse cannot_record
  fi
  [[ $new == file:* ]] || return 0
  if is_regular; then
    # Extended attributes are kept where the disk has them; the mode must be.
    cp --attributes-only --preserve=all --no-preserve=timestamps -- "$real" "$staged" 2>/dev/null ||
      chmod --reference="$real" -- "$staged" || refuse cannot_record
  fi
  [[ ! ${file_new_mode[index]} ]] || chmod "${file_new_mode[index]}" -- "$staged" || refuse cannot_record
}

# Sets versions (the time of the last change, and the inode), modes, sizes and places, and kept_bytes to the size of the change in the history.
describe_files() {
  local names=() line name
  for index in "${pending[@]}"; do
    select_file
    names+=("$real" "$staged" "${ancestors[index]}/")
  done
  mapfile -d '' names < <(exec stat --printf '%.3Z:%i %a %s %h:%d %n\0' -- "${names[@]}" 2>/dev/null)
  for line in "${names[@]}"; do
    name=/${line#*/} line=${line%% /*}
    versions[$name]=${line%% *} line=${line#* }
    modes[$name]=${line%% *} places[$name]=${line##* } line=${line% *}
    sizes[$name]=${line#* }
  done
  kept_bytes=0
  for index in "${pending[@]}"; do
    real=${reals[index]} name=${sizes[${reals[index]}]-0}
    ((kept_bytes += name + file_length[index]))
  done
}
