# shellcheck shell=bash

# expect WHAT FILTER reads JSON from stdin, and fails unless the jq filter holds.
expect() {
  local answer
  answer=$(cat)
  if [[ -n $answer ]] && jq -e "$2" <<<"$answer" >/dev/null; then
    echo "ok    $1"
  else
    printf 'FAIL  %s: want %s in:\n%.2000s\n' "$1" "$2" "$answer" >&2
    return 1
  fi
}
