# shellcheck shell=bash
# Gives the difference between a commit and the work tree, and then each untracked file as a new one.
source open.sh

declare path base max_file_bytes max_bytes max_untracked max_names
locate "$path"
find_folder
if [[ ! $root ]]; then
  require_existing
  [[ -d $real ]] || refuse no_repository
  find_below
  ((${#below[@]} == 1)) || refuse no_repository
  root=${below[0]} real=$root
fi
has_git || refuse no_git
disarm_filters || refuse git_failed "detail=$(complaint config --list)"
cd -- "$root" || refuse denied index=0
inside=.${real#"$root"}

if [[ $base == *... ]]; then
  tree=$(run_git merge-base --end-of-options "${base%...}" HEAD 2>/dev/null)
else
  tree=$(run_git rev-parse -q --verify --end-of-options "$base^{tree}" 2>/dev/null)
fi || {
  detail=$(complaint rev-parse --git-dir)
  [[ ! $detail ]] || refuse git_failed "detail=$detail"
  # Before the first commit, everything is new.
  { [[ $base == HEAD ]] && run_git symbolic-ref -q HEAD >/dev/null; } || refuse bad_base
  tree=$(run_git hash-object -t tree /dev/null)
}
[[ $tree == +([0-9a-f]) ]] || refuse bad_base
[[ -e $real || $(run_git ls-tree --name-only "$tree" -- "$inside") ]] || require_existing

mapfile -d '' untracked < <(
  run_git ls-files -z --others --exclude-standard -- "$inside" | head -zn "$max_names"
  printf '%s\0' "${PIPESTATUS[0]}"
)
[[ ${untracked[-1]} != 124 ]] || emit timed_out
unset 'untracked[-1]'

# Unlike "git diff", diff-index never refreshes the index. To look inside a submodule, git would run under its
# configuration, whose filters are not disarmed.
patches() {
  local name options=(--no-ext-diff --no-textconv --no-color --src-prefix=a/ --dst-prefix=b/ -U3)
  run_git -c diff.suppressBlankEmpty=false diff-index -p -M --ignore-submodules=dirty --submodule=short "${options[@]}" "$tree" -- "$inside" || return
  ((${#untracked[@]} > 0)) || return 0
  untracked=("${untracked[@]:0:max_untracked}")
  while IFS= read -r -d '' name; do
    has_time || return 124
    [[ $name == ./- ]] || name=${name#./}
    run_git diff --no-index "${options[@]}" -- /dev/null "$name"
  done < <(find "${untracked[@]/#/./}" -maxdepth 0 \( -type l ! -xtype d -o -type f -readable -size "-${max_file_bytes}c" \) -print0)
  return 0
}

# Past either limit, a file's lines are only counted, so that one huge file cannot hide the others.
# Git cuts the line that it quotes after "@@" at 80 bytes, perhaps within a secret, so a long one is dropped.
shorten() {
  awk -v file_limit="$max_file_bytes" -v limit="$max_bytes" '
    function end_file() { if (cut) printf "\\ Left out: %d added and %d removed lines\n", added, removed }
    /^diff --git / { end_file(); size = cut = added = removed = body = 0 }
    /^@@ / { body = 1; at = index($0, " @@ "); if (at && length - at > 75) $0 = substr($0, 1, at + 2) }
    body && (cut || (size += length + 1) > file_limit || total + length > limit) { cut = 1; added += /^\+/; removed += /^-/; next }
    { total += length + 1; print }
    END { end_file() }'
}

# Bash takes minutes to cut a pattern off so long a text, so the statuses are read off as words.
# shellcheck disable=SC2207 # base64 and numbers
packed=($(
  patches | shorten | head -c $((max_bytes + max_file_bytes)) | gzip -1 | base64 -w0
  echo " ${PIPESTATUS[*]}"
))
case ${packed[1]}/${packed[2]} in
0/0) ;;
124/*) emit timed_out ;;
141/* | */141) emit cut ;;
*) refuse git_failed "detail=$(complaint diff-index -p --no-ext-diff --no-textconv --ignore-submodules=dirty "$tree" -- "$inside")" ;;
esac
[[ ! -f .gitmodules || ! -d $real ]] || emit submodules
name_filtered "$inside"
emit diff "root=$(printf %s "${root/#"$home"/.}" | base64 -w0)" "untracked=$(printf '%s\0' "${untracked[@]}" | base64 -w0)" "patch=${packed[0]}"
finish
