# shellcheck shell=bash
# Stores one piece of a payload that is too long for a single command.
source lib.sh

dir=$state/uploads/$1 number=$2 piece=$3
printf -v name 'piece-%04d' "$number"

# The rename keeps a piece whole if it is sent twice at once.
{ make_private "$dir" && printf %s "$piece" >"$dir/part-$$" && mv -f -- "$dir/part-$$" "$dir/$name"; } || {
  rm -rf -- "$dir"
  refuse cannot_record
}
((number > 0)) || prune_uploads
finish
