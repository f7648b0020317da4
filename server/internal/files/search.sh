# shellcheck shell=bash
# Searches the text files of a tree in the order of their paths, those that git ignores last, until it has enough.
#
# A first pass, by ripgrep where there is one, only rules out files that cannot match. Every line that is reported
# comes from grep, so the results do not depend on ripgrep.
source walk.sh
source text.sh

declare pattern mode literal wants_cr context max_lines max_line_bytes max_bytes sieve_rust sieve_mode sieve_locale sieve_grep
options=("-$mode" --context="$context" --no-group-separator --line-buffered -aHnZ -e "$pattern")

if [[ $mode == P* ]]; then
  complaint=$(LC_ALL=C.UTF-8 grep "${options[@]}" 2>&1 </dev/null)
  (($? < 2)) || refuse bad_pattern "detail=$(printf %s "$complaint" | base64 -w0)"
fi

ripgrep=()
if [[ $sieve_rust && ! ${BOX_MCP_NO_RIPGREP-} ]] && hash rg 2>/dev/null; then
  ripgrep=(rg --no-config --no-ignore --hidden --binary -il0 -e "$sieve_rust")
fi

sieve() {
  local status command=("${ripgrep[@]}") locale=C
  ((${#command[@]} > 0)) || command=(grep "-alZ$sieve_mode" -e "$sieve_grep") locale=$sieve_locale
  LC_ALL=$locale in_time xargs -0r -s 400000 "${command[@]}" --
  status=$?
  # 123 is for a batch with no match, or with a file that cannot be read, which stderr names.
  ((status == 0 || status == 123)) || { printf '\0' && note status "$status"; }
}

# Large files go round the sieve, which would read all of one that is binary. The sort holds the sieve's output back
# until the walk has ended, so that the two never write at once.
walk_and_sieve() {
  { walk 256 -type f \( -size -4096k -print0 -o -fprint0 /dev/fd/4 \) | sieve | sorted; } 4>&1
}

# ripgrep_in FOLDER...: ripgrep's own walk is much the fastest, but it knows neither our globs nor when a binary file
# is too large to read. So it gets a few seconds, and after that the other way starts afresh.
ripgrep_in() {
  local name globs=(-g '!.git') seconds
  for name in "${dependencies[@]}"; do globs+=(-g "!**/$name/"); done
  to_seconds seconds $((time_limit / 6 + 100))
  timeout "$seconds" "${ripgrep[@]}" "${globs[@]}" -- "$@"
  (($? <= 2)) || { printf '\0' && walk_and_sieve; } || note status 2
}

candidates() {
  ((deadline -= time_limit / 4))
  always=(-type l \( -xtype d -fprintf /dev/fd/4 '#skipped %p\0' -o -xtype f ${include:+-regex "$include"} -fprintf /dev/fd/4 '#link %p\0' \))
  if [[ $single ]]; then
    printf '%s\0' "$single"
  elif [[ $include$exclude || ${#ripgrep[@]} == 0 ]]; then
    walk_and_sieve || exit
  else
    # Meanwhile our walk names what is skipped, and finds the dependency folders that are not.
    exec 7< <(ripgrep_in .)
    walk 256 -false 4>&1
    ((${#all_entered[@]} == 0)) || ripgrep_in "${all_entered[@]}"
    cat <&7
  fi
  printf '.\0'
}

# run_grep ARGUMENT...: ends the search when its reader has had enough.
run_grep() {
  LC_ALL=C.UTF-8 in_time grep "${options[@]}" "$@"
  case $? in
  0) matched=1 ;;
  1 | 2) ;;
  124) printf '\n\0timed_out\n' && exit ;;
  141) exit ;;
  *) printf '\n\0failed\n' && exit ;;
  esac
}

# search FILE...: plain files share one grep. Any other is first made plain, as far as the pattern could tell.
search() {
  local file plain=()
  for file; do
    [[ -f $file ]] || continue
    sniff "$file"
    if [[ $form == binary && ! $single ]]; then
      binaries+=("$file")
    elif [[ $form == @(utf16|cr) || $opening == $'\xef\xbb\xbf'* || ($mode$wants_cr == P*0 && $opening == *$'\r\n'*) ]]; then
      ((${#plain[@]} == 0)) || run_grep -- "${plain[@]}"
      plain=()
      run_grep --label="$file" < <(as_plain "$file")
    else
      plain+=("$file")
    fi
  done
  ((${#plain[@]} == 0)) || run_grep -- "${plain[@]}"
}

as_plain() {
  if ((wants_cr)); then as_text "$1"; else as_lines "$1" | sed '1s/^\xef\xbb\xbf//; s/\r$//'; fi
}

# name_matching LABEL COUNT OPTION...: marks the first files among those on stdin in which grep finds something.
name_matching() {
  LC_ALL=C.UTF-8 in_time xargs -0r grep -slZ "${@:3}" -- 2>/dev/null | head -zn "$2" | xargs -0r printf "%s\\0$1\\n"
}

search_all() {
  local size=32 batch file first last=() all=() binaries=() at
  while mapfile -d '' -n "$size" -u 5 batch && ((${#batch[@]} > 0)); do
    has_time || { printf '\0timed_out\n' && exit; }
    all+=("${batch[@]}") first=() size=$((size < 512 ? 2 * size : size))
    mark_ignored "${batch[@]}"
    for file in "${batch[@]}"; do
      if [[ ${ignored[$file]-} ]]; then last+=("$file"); else first+=("$file"); fi
    done
    search "${first[@]}"
  done
  printf '\0ignored\n'
  for ((at = 0; at < ${#last[@]}; at += 128)); do
    has_time || { printf '\0timed_out\n' && exit; }
    search "${last[@]:at:128}"
  done

  ((${#binaries[@]} == 0)) || find "${binaries[@]:0:1000}" -size -4096k -print0 | name_matching binary 10 "-a$mode" -e "$pattern"
  ((matched)) && return
  # The sieve lets through what these would find, so an empty result can give its cause without a second walk.
  if ((${#all[@]} > 0)); then
    [[ $mode == *i ]] || printf '%s\0' "${all[@]}" | name_matching other_case 1 "-I${mode}i" -e "$pattern"
    [[ $mode != P* ]] || printf '%s\0' "${all[@]}" | name_matching literal 1 "-IF${mode#P}" -e "$literal"
  elif [[ ! $(first_file 2>/dev/null 4>&2) ]]; then
    printf '\0no_files\n'
  fi
}

first_file() {
  if [[ $include$exclude ]]; then walk 256 -type f -print -quit; else in_time find . -type f -print -quit; fi
}

matched=0
exec 5< <(candidates | sorted)
take_notes
exec 6< <(search_all)
searcher=$!
emit_notes
emit found "data=$(head -n "$max_lines" <&6 | cut -b "1-$max_line_bytes" | head -c "$max_bytes" | base64 -w0)"
kill "$searcher" 2>/dev/null
finish
