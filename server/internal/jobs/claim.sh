# shellcheck shell=bash
# What launching and cancelling share: claiming a job that has not started, and writing its records.
source record.sh

# The format is written in place, so that nobody reads it half done.
make_folder() {
  make_private "$dir" "$state/prunable" && echo 2 3<>"$dir/format" >&3
}

make_copies() {
  local folder
  for folder in "${copy_folders[@]}"; do
    find_copies || (umask 077 && exec mkdir -- "$folder")
  done 2>/dev/null
  find_copies
}

# wins FILE: whoever appends the first line has the job. Unlike a lock, that holds when the file is copied.
wins() {
  local first=''
  echo "$own_claim" >>"$1"
  read -r -n 200 first <"$1"
  [[ $first == "$own_claim" ]] && return 0
  [[ $first == claim.* ]] || return 2
  return 1
}

# claim: takes the job for this process. It fails with 1 if another has it, and with 2 if it cannot be recorded.
claim() {
  local result
  read_process "$BASHPID"
  own_claim=claim.$BASHPID.${process[19]}.$boot.$box own_copy=''
  if make_copies; then
    wins "$copies/$id"
    case $? in
    0) own_copy=$copies/$id ;;
    1) return 1 ;;
    esac
  fi
  if make_folder; then wins "$dir/claim"; else (exit 2); fi
  result=$?
  ((result == 0)) || [[ -z $own_copy ]] || : >"$own_copy"
  return "$result"
} 2>/dev/null

# record NAME: an empty file can be made on a full disk. The newline, where it fits, saves it from "find -empty".
record() {
  [[ -z $copies ]] || echo "$1" >>"$copies/$id"
  echo >"$dir/$1"
  [[ -e $dir/$1 ]]
} 2>/dev/null
