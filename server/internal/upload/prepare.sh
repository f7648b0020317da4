# shellcheck shell=bash
# Checks where an upload is to go, and stores its link for the job that will fetch it.
source ../guest/receive.sh
source ../files/locate.sh

declare path overwrite token
link=$scratch/$token.link

# The link is awaited and removed even when it is not needed.
on_refusal() {
  [[ $1 != no_payload ]] || return 0
  receive "$link"
  rm -f -- "$link"
  discard_payload
}

umask 077
{ make_scratch && make_private "$uploads"; } || refuse cannot_record
hash curl || refuse no_curl
locate "$path"
version=''
if [[ -e $real ]]; then
  require_regular
  ((overwrite)) || refuse exists
  [[ -w $real && -w ${real%/*} ]] || refuse denied index=0
  version=$(exec stat -c '%s %y' -- "$real")
else
  check_ancestor
  [[ -w $ancestor ]] || refuse denied index=0
fi
if [[ ! -s $link ]]; then
  { receive "$link.$$" && mv -f -- "$link.$$" "$link"; } || { rm -f -- "$link.$$" && refuse "$problem"; }
fi
discard_payload
emit place "real=$(printf %s "$real" | base64 -w0)" "version=$(printf %s "$version" | base64 -w0)" \
  "scratch=$(printf %s "$scratch" | base64 -w0)" "uploads=$(printf %s "$uploads" | base64 -w0)"
finish
