# shellcheck shell=bash
# Gives the instructions that apply to a path, and its repository's state or the repositories below it.
source open.sh
source ../files/text.sh

declare path max_instruction_bytes max_instruction_files max_status max_commits
locate "$path"
require_existing
find_folder

# instructions_in FOLDER
instructions_in() {
  local file=$1/AGENTS.md target
  [[ -e $file || -L $file ]] || file=$1/CLAUDE.md
  [[ -e $file || -L $file ]] || return 0
  target=$file
  [[ ! -L $file ]] || target=$(realpath -m -- "$file")
  local name content=''
  name=$(printf %s "${file/#"$home"/.}" | base64 -w0)
  # A repository's symlink must not bring a key or a .env into the chat unasked.
  if [[ ($target == "$home"/* || $target == /tmp/*) && ${target,,} == *@(.md|.mdc|rules) && -f $target && -r $target ]] && ((max_instruction_files-- > 0)); then
    sniff "$target"
    [[ $form == binary ]] || content=$(as_lines "$target" | head -c "$max_instruction_bytes" | base64 -w0)
    [[ $form == binary ]] || { emit instructions "path=$name" "content=$content" && return; }
  fi
  emit unread "data=$name"
}

at=${root:-$folder}
instructions_in "$at"
while [[ $at != "$folder" ]]; do
  rest=${folder#"$at"/}
  at+=/${rest%%/*}
  instructions_in "$at"
done

if [[ ! $root ]]; then
  find_below
  finish
fi
has_git || { emit no_git && finish; }
disarm_filters || { emit git_failed "data=$(complaint config --list)" && finish; }

# To look inside a submodule, git would run under its configuration, whose filters are not disarmed.
status_options=(status --porcelain --branch --untracked-files=normal --ignore-submodules=dirty)
status=$(
  run_git "${status_options[@]}" | awk -v limit="$max_status" 'NR <= limit + 1; END { print NR - 1 }' | base64 -w0
  echo " ${PIPESTATUS[0]}"
)
case ${status#* } in
0) ;;
124) emit timed_out && finish ;;
*) emit git_failed "data=$(complaint "${status_options[@]}")" && finish ;;
esac
[[ ! -f $root/.gitmodules ]] || emit submodules
name_filtered .
emit git "root=$(printf %s "${root/#"$home"/.}" | base64 -w0)" "status=${status% *}" \
  "commits=$(run_git log --no-show-signature --no-color --no-notes --no-mailmap --encoding=UTF-8 -n "$max_commits" --format='%h %as %s' 2>/dev/null | cut -b 1-2048 | base64 -w0)" \
  "deeper=$(run_git ls-files -z -- ".${folder#"$root"}" | grep -zE '/(AGENTS|CLAUDE)\.md$' | head -zn 100 | base64 -w0)"
finish
