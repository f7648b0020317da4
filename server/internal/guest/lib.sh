# shellcheck shell=bash
# Comes first in every guest program: the frame of the answer, the state folder, locks and waits.

declare marker
# shellcheck disable=SC2034 # for the parts that follow
silence='' sent=0 state=$HOME/.chatgpt-box-mcp uploads=$HOME/.chatgpt-box-mcp/uploads

# The user's PATH and locale must not change what our tools do, but their commands get both back.
user_path=$PATH user_locale=$BOX_MCP_LOCALE
export PATH=/usr/bin:/bin:$PATH
unset BOX_MCP_LOCALE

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
  ! declare -F on_refusal >/dev/null || on_refusal "$@"
  emit refused "reason=$1" "${@:2}"
  finish
}

restore_user_environment() {
  PATH=$user_path
  if [[ $user_locale ]]; then LC_ALL=$user_locale; else unset LC_ALL; fi
}

# to_seconds VARIABLE MILLISECONDS: as flock, timeout and sleep take them.
to_seconds() {
  printf -v "$1" %d.%03d $(($2 / 1000)) $(($2 % 1000))
}

# pause MILLISECONDS: reads from a pipe that stays empty, which starts no program.
pause() {
  local seconds
  [[ $silence ]] || exec {silence}<> <(:)
  to_seconds seconds "$1"
  read -r -t "$seconds" -u "$silence"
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

# has_hash FILE SHA256
has_hash() {
  [[ -f $1 && $(exec sha256sum <"$1") == "$2 "* ]]
}

# make_private DIRECTORY...: under our state directory, which git is told to ignore.
make_private() {
  local folder
  for folder; do
    [[ -d $folder ]] || (umask 077 && exec mkdir -p -- "$@") || return
  done
  [[ -s $state/.gitignore ]] || echo '*' >"$state/.gitignore"
}
