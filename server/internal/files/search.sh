# shellcheck shell=bash
# Searches the text files of a tree in the order of their paths, and stops once it has enough.
source walk.sh

declare pattern mode context max_lines max_line_bytes max_bytes
options=("-$mode" --context="$context" --no-group-separator --line-buffered -saHnZ -e "$pattern")

complaint=$(LC_ALL=C.UTF-8 grep "${options[@]}" 2>&1 </dev/null)
(($? < 2)) || refuse bad_pattern "detail=$(printf %s "$complaint" | base64 -w0)"

# A file is binary if its start has a NUL. One that was named is searched all the same.
text_files() {
  if [[ -d $real ]]; then timeout "$seconds" xargs -0r grep -sIlZ '' --; else cat; fi
}

found=$(
  walk 256 -type f -print0 | sort -z | text_files |
    LC_ALL=C.UTF-8 timeout "$seconds" xargs -0r grep "${options[@]}" -- |
    head -n "$max_lines" | cut -b "1-$max_line_bytes" | head -c "$max_bytes" | base64 -w0
  echo " ${PIPESTATUS[*]}"
)
emit found "data=${found%% *}"
if [[ ${found#* } == *124* ]]; then
  emit timed_out
elif [[ $found == ' '* && $glob && -z $(walk 256 -type f -print -quit) ]]; then
  emit no_files
fi
finish
