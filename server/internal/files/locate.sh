# shellcheck shell=bash
# Resolves the paths that file tools are given.
source ../guest/lib.sh

# Names the file in a refusal, when a script handles several.
index=0

# locate PATH...: sets home, reals, and real to the first. It refuses a path that a symlink leads out of home and /tmp.
locate() {
  local given whole=()
  for given; do
    [[ $given == /* ]] || given=$HOME/$given
    whole+=("$given")
  done
  mapfile -d '' reals < <(exec realpath -mz -- "$HOME" "${whole[@]}")
  ((${#reals[@]} == $# + 1)) || refuse missing index=0
  home=${reals[0]} reals=("${reals[@]:1}")
  for index in "${!reals[@]}"; do
    real=${reals[index]}
    [[ $real/ == "$home"/* || $real/ == /tmp/* ]] || refuse outside "index=$index"
  done
  index=0 real=${reals[0]}
}

# Sets ancestor to the nearest directory above real that exists, and refuses if it is no use as one.
check_ancestor() {
  ancestor=${real%/*}
  while [[ $ancestor && ! -e $ancestor && ! -L $ancestor ]]; do ancestor=${ancestor%/*}; done
  [[ -d $ancestor/ ]] || refuse not_a_directory "index=$index"
  [[ -x $ancestor/ ]] || refuse denied "index=$index"
}

# After check_ancestor, prints in base64 the paths that a missing one may have been meant for: those that differ only
# in odd characters, those one folder further down, and what is in the ancestor.
neighbours() {
  local rest=${real#"$ancestor"/} slashes name
  slashes=${rest//[^\/]/}
  [[ $ancestor/ == "$home"/* || $ancestor/ == /tmp/* ]] && cd -- "$home" || return
  {
    timeout 1 find "${ancestor/#"$home"/.}" -maxdepth $((${#slashes} + 1)) -ipath "*/${rest//[^a-zA-Z0-9.\/]/*}" -print0
    for name in ./*/"${real#"$home"/}"; do [[ ! -e $name ]] || printf '%s\0' "$name"; done
    find "${ancestor/#"$home"/.}" -mindepth 1 -maxdepth 1 -print0
  } 2>/dev/null | head -c 65536 | base64 -w0
}

require_existing() {
  [[ -e $real ]] || { check_ancestor && refuse missing "index=$index" "detail=$(neighbours)"; }
  [[ -r $real ]] || refuse denied "index=$index"
}

# Reading a FIFO or a device could block for ever.
require_regular() {
  [[ ! -d $real ]] || refuse directory "index=$index"
  [[ -f $real ]] || refuse special "index=$index"
}

require_file() {
  require_existing
  require_regular
}
