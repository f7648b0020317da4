# shellcheck shell=bash
# Comes first in every guest program: the frame of the answer, the state folder, locks and waits.

declare marker
# shellcheck disable=SC2034 # for the parts that follow
silence='' sent=0 state=$HOME/.chatgpt-box-mcp uploads=$HOME/.chatgpt-box-mcp/uploads

printf '\n%s begin\n' "$marker"

# emit KIND NAME=VALUE...: one line of the answer. No value holds a space, so text and bytes go as base64.
# It counts what it sends, so never call it in a subshell.
emit() {
  local line="$*"
  ((sent += ${#line}))
  printf '%s\n' "$line"
}

finish() {
  printf '%s end %d\n' "$marker" "$sent"
  exit 0
}

# refuse REASON [index=NUMBER] [detail=BASE64]
refuse() {
  if [[ $* == cannot_record ]] && find_closed_folder "$state"/{jobs,prunable,uploads} "$state"/*/; then refuse_closed; fi
  ! declare -F on_refusal >/dev/null || on_refusal "$@"
  emit refused "reason=$1" "${@:2}"
  finish
}

# find_closed_folder FOLDER...: sets closed to the first that the user may not use, of the state folder and these.
# A fork can give dot folders to root, which must not be taken for a full disk or for an empty folder.
find_closed_folder() {
  for closed in "$state" "$@"; do
    [[ -e $closed ]] || continue
    [[ -d $closed && -r $closed && -w $closed && -x $closed ]] || return 0
  done
  closed=$HOME
  [[ ! -e $state && ! -w $HOME ]]
}

refuse_closed() {
  closed=${closed%/}
  refuse cannot_record "detail=$(printf %s "~${closed#"$HOME"}" | base64 -w0)"
}

# open_pipe VARIABLE: opens an empty pipe for reading and writing. From bash 5.1 a here-string is one, and needs no process.
open_pipe() {
  local seed opened
  if exec {seed}<<<'' && [[ -p /dev/fd/$seed ]]; then
    read -r -u "$seed" _
    exec {opened}<>"/dev/fd/$seed" {seed}<&-
  else
    exec {opened}<> <(:)
  fi
  printf -v "$1" %d "$opened"
}

# to_seconds VARIABLE MILLISECONDS: as flock, timeout and sleep take them.
to_seconds() {
  printf -v "$1" %d.%03d $(($2 / 1000)) $(($2 % 1000))
}

# pause_seconds SECONDS: reads from a pipe that stays empty, which starts no program.
pause_seconds() {
  [[ $silence ]] || open_pipe silence
  read -r -t "$1" -u "$silence"
}

# pause MILLISECONDS
pause() {
  local seconds
  to_seconds seconds "$1"
  pause_seconds "$seconds"
}

# hear DESCRIPTOR SECONDS: sets heard to a line that was written in one piece, if one comes in that time.
# Bash loses a delimiter that it reads just as the time ends, so only the first letter is waited for.
hear() {
  local rest
  heard=''
  IFS= read -r -n 1 -t "$2" -u "$1" heard
  [[ $heard ]] && IFS= read -r -u "$1" rest && heard+=$rest
}

# lock -x|-s MILLISECONDS: locks what is open on descriptor 9, exclusively or shared, and waits that long for it.
lock() {
  local seconds
  to_seconds seconds "$2"
  flock "$1" -w "$seconds" 9
}

# read_bytes FILE OFFSET LENGTH: seeks, so the cost does not grow with the file.
read_bytes() {
  dd if="$1" iflag=skip_bytes,count_bytes skip="$2" count="$3" bs=64K status=none
}

# make_private DIRECTORY...: under our state directory, which git is told to ignore.
make_private() {
  local folder
  for folder; do
    [[ -d $folder ]] || (umask 077 && exec mkdir -p -- "$@") || return
  done
  [[ -s $state/.gitignore ]] || echo '*' >"$state/.gitignore"
}
