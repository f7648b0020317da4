# shellcheck shell=bash
# Stores one piece of a payload that could not come by the file API.
source lib.sh

declare name encoded

# The rename keeps a piece whole if it is sent twice at once.
{ make_private "$uploads" && base64 -d <<<"$encoded" >"$uploads/$name.$$" && mv -f -- "$uploads/$name.$$" "$uploads/$name"; } || {
  rm -f -- "$uploads/${name%-*}"-*
  refuse cannot_record
}
finish
