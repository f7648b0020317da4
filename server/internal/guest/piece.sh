# shellcheck shell=bash
# Stores one piece of a payload that could not come by the file API.
source receive.sh

declare name encoded

# The rename keeps a piece whole if it is sent twice at once.
{ make_scratch && base64 -d <<<"$encoded" >"$scratch/$name.$$" && mv -f -- "$scratch/$name.$$" "$scratch/$name"; } || {
  rm -f -- "$scratch/${name%-*}"-*
  refuse cannot_record
}
finish
