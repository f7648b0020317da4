# shellcheck shell=bash
# What listing and searching share. It uses find and grep alone, which read no configuration and run nothing.
source locate.sh

declare path glob time_limit seconds
# To timeout, zero means never.
to_seconds seconds $((time_limit > 100 ? time_limit : 100))
locate "$path"
require_existing
unset GREP_OPTIONS GREP_COLORS POSIXLY_CORRECT

if [[ -d $real ]]; then
  cd -- "$real" || refuse denied "index=$index"
  skipped=(-name .git -o -path '*/go/pkg/mod' -o -path '*/.cargo/registry')
  for name in .chatgpt-box-mcp node_modules bower_components vendor .venv venv site-packages __pycache__ .tox \
    .cache .npm .pnpm-store .nvm .pyenv .rustup .gradle .m2 .next .nuxt .svelte-kit .turbo .mypy_cache .pytest_cache; do
    # A glob that names the folder points into it.
    [[ ${glob//\\/} == *[/\(\)\|]"$name"[/\(\)\|]* ]] || skipped+=(-o -name "$name" -type d)
  done
  start=(. -mindepth 1)
  filter=(-regextype posix-extended \( "${skipped[@]}" \) -prune -o -regex "${glob:-.*}")
else
  require_file
  cd -- "${real%/*}" || refuse denied "index=$index"
  start=("./${real##*/}") filter=()
  emit single
fi

# walk DEPTH ACTION...
walk() {
  # A glob's "?" must stand for a whole character.
  LC_ALL=C${glob:+.UTF-8} timeout "$seconds" find "${start[@]}" -maxdepth "$1" "${filter[@]}" "${@:2}"
}
