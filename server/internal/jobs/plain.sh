# shellcheck shell=bash
# Runs a command without recording anything, for a box that cannot hold a job. It keeps the end of each stream.
source shell.sh

declare seconds keep cwd script
cd -- "$HOME" && cd -- "${cwd:-.}" || exit
prepare_plain_shell
set -o pipefail
exec 8< <(printf '%s\n' "$script")
{ timeout -k 1 "$seconds" "${user_shell[@]}" </dev/null 2>&1 >&3 3>&- | tail -c "$keep" >&2; } 3>&1 | tail -c "$keep"
