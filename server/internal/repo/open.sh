# shellcheck shell=bash
# Finds the repository of a path, or the repositories below it.
source ../files/locate.sh
source ../files/git.sh

# Sets folder to real, or to the nearest folder above it, and root to its repository.
find_folder() {
  folder=$real
  [[ -d $folder ]] || { check_ancestor && folder=$ancestor; }
  [[ -x $folder ]] || refuse denied index=0
  find_root "$folder"
}

# Sets below to the repositories under folder. Hidden and dependency folders hold none of the user's own.
find_below() {
  mapfile -d '' below < <(
    in_time find "$folder" -mindepth 1 -maxdepth 4 -name .git -printf '%h\0' -prune -o \
      \( -name '.*' -o -name node_modules -o -name vendor -o -name venv -o -path '*/go/pkg' \) -prune 2>/dev/null
    printf '%s\0' $?
  )
  [[ ${below[-1]} != 124 ]] || emit timed_out
  unset 'below[-1]'
  emit below "data=$(printf '%s\0' "${below[@]/#"$home"/.}" | head -zn 1000 | base64 -w0)"
}

# Git passes a file through its filter before it compares it. This empties each filter, wherever it is configured.
# Unlike -c, --config-env takes a name with "=" in it, and a git too old to know it fails.
disarm_filters() {
  local key keys
  mapfile -d '' keys < <(
    run_git config -z --name-only --get-regexp '^filter\.' 2>/dev/null
    printf '%s\0' $?
  )
  ((keys[-1] < 2)) || return
  unset 'keys[-1]'
  export BOX_MCP_EMPTY=''
  for key in "${keys[@]}"; do git_options+=("--config-env=$key=BOX_MCP_EMPTY"); done
  git_options+=(--literal-pathspecs)
  has_filters=${#keys[@]}
}

# name_filtered PATH: names the files under it that git would have passed through a filter to compare them.
name_filtered() {
  ((has_filters)) || return 0
  emit filtered "data=$(
    run_git diff-files -z --name-only --ignore-submodules=all -- "$1" 2>/dev/null | run_git check-attr -z --stdin filter 2>/dev/null |
      sed -zn 'h; n; n; /^\(unspecified\|unset\|set\)$/!{g; p}' | head -zn 1000 | base64 -w0
  )"
}

# Prints why git cannot read the repository, in base64.
complaint() {
  { run_git "$@" >/dev/null; } 2>&1 | head -c 4096 | base64 -w0
}

has_git() { type -P git >/dev/null; }
