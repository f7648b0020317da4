# shellcheck shell=bash
# Runs a command without recording anything, for a box whose disk is full. It keeps the end of each stream.

declare seconds keep cwd script
cd -- "$HOME" && cd -- "${cwd:-.}" || exit
LC_ALL=$BOX_MCP_LOCALE
set -o pipefail
{ timeout -k 1 "$seconds" bash -c "$script" </dev/null 2>&1 >&3 3>&- | tail -c "$keep" >&2; } 3>&1 | tail -c "$keep"
