# shellcheck shell=bash
# Resolves the paths that file tools are given.
source ../guest/lib.sh

# Names the file in a refusal, when a script handles several.
index=0

# locate PATH: sets real, and refuses a path that a symlink leads out of the home directory and /tmp.
locate() {
  local home
  { IFS= read -r -d '' home && IFS= read -r -d '' real; } < <(realpath -mz -- "$HOME" "$HOME/$1") || refuse missing "$index"
  [[ $real/ == "$home"/* || $real == /tmp/* || $real == /tmp ]] || refuse outside "$index"
}

# Sets ancestor to the nearest directory above real that exists, and refuses if it is no use as one.
check_ancestor() {
  ancestor=${real%/*}
  while [[ $ancestor && ! -e $ancestor && ! -L $ancestor ]]; do ancestor=${ancestor%/*}; done
  [[ -d $ancestor/ ]] || refuse not_a_directory "$index"
  [[ -x $ancestor/ ]] || refuse denied "$index"
}

require_existing() {
  [[ -e $real ]] || { check_ancestor && refuse missing "$index"; }
  [[ -r $real ]] || refuse denied "$index"
}

# Reading a FIFO or a device could block for ever.
require_file() {
  require_existing
  [[ ! -d $real ]] || refuse directory "$index"
  [[ -f $real ]] || refuse special "$index"
}
