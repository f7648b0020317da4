# shellcheck shell=bash
# Comes first in every guest script. $1 is the marker that frames the answer; the script's own arguments follow.

marker=$1 sent=0
shift
state=$HOME/.chatgpt-box-mcp

# The user's PATH and locale must not change what our tools do, but their commands get both back.
user_path=$PATH user_locale=$BOX_MCP_LOCALE
export PATH=/usr/bin:/bin:$PATH
unset BOX_MCP_LOCALE

printf '\n%s begin\n' "$marker"

# emit KEY FIELD...: one line of the answer. It counts what it sends, so never call it in a subshell.
emit() {
  local line="$*"
  ((sent += ${#line}))
  printf '%s\n' "$line"
}

finish() {
  printf '%s end %d\n' "$marker" "$sent"
  exit 0
}

# refuse REASON FIELD...
refuse() {
  emit refused "$@"
  finish
}

restore_user_environment() {
  PATH=$user_path
  if [[ $user_locale ]]; then LC_ALL=$user_locale; else unset LC_ALL; fi
}

# decode VARIABLE BASE64: keeps the newlines that command substitution would drop.
decode() {
  printf -v "$1" ''
  [[ -z $2 ]] || IFS= read -r -d '' "$1" < <(base64 -d <<<"$2")
}

# slice FILE OFFSET LENGTH: seeks, so the cost does not grow with the file.
slice() {
  dd if="$1" iflag=skip_bytes,count_bytes skip="$2" count="$3" bs=64K status=none
}

# has_hash FILE SHA256
has_hash() {
  [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]
}

# make_private DIRECTORY...: under our state directory, which git is told to ignore.
make_private() {
  (umask 077 && exec mkdir -p -- "$@") || return
  [[ -s $state/.gitignore ]] || echo '*' >"$state/.gitignore"
}

# receive PAYLOAD FILE: the payload is base64, or @ with an upload's token and the hash of its pieces.
receive() {
  if [[ $1 == @* ]]; then
    cat -- "$state/uploads/${1:1:32}"/piece-* | base64 -d >"$2" && has_hash "$2" "${1:33}"
  else
    base64 -d <<<"$1" >"$2"
  fi
}

# discard PAYLOAD
discard() {
  [[ $1 != @* ]] || rm -rf -- "$state/uploads/${1:1:32}"
}

# Uploads that were abandoned, and the journals of finished edits, go after an hour.
prune_uploads() {
  find "$state/uploads" -mindepth 1 -maxdepth 1 -mmin +60 -exec rm -rf -- {} +
}
