# shellcheck shell=bash
# Searches the text files of a tree in the order of their paths, and stops once it has enough.
source walk.sh

decode pattern "$1"
options=("-$2" --context="$3" --no-group-separator --line-buffered -saHnZ -e "$pattern")
max_lines=$4 max_line_bytes=$5 max_bytes=$6

complaint=$(LC_ALL=C.UTF-8 grep "${options[@]}" 2>&1 </dev/null)
(($? < 2)) || refuse bad_pattern "$(printf %s "$complaint" | base64 -w0)"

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
emit found "$found"
[[ $found != ' '* || $found == *124* || -z $glob || $(walk 256 -type f -print -quit) ]] || emit no_files yes
finish
