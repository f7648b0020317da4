# shellcheck shell=bash
# The job of an upload: stages the download, checks that its place has not changed, and puts it there by a rename.
# The model reads this output when the transfer outlasts its call. curl's own words are dropped, as they may quote the link.

declare real version scratch uploads token max_bytes
staged=$uploads/$token.download beside=${real%/*}/.$token.download
trap 'rm -f -- "$staged" "$beside"' EXIT

fail() {
  echo "$1: $2" >&2
  exit 1
}

exec 8<"$scratch/$token.link" || fail broken "the link was removed from the box before it was used"
rm -f -- "$scratch/$token.link"

# Older versions of curl apply --max-filesize only to a length that is announced, so the kernel limits the file too.
status=$(
  trap '' XFSZ
  ulimit -f $((max_bytes / 1024 + 1))
  exec curl --disable --config - --silent --fail --globoff --location --max-redirs 10 --proto =http,https --proto-redir =http,https \
    --connect-timeout 20 --speed-limit 1 --speed-time 60 --max-time 3600 --retry 2 --retry-max-time 60 --max-filesize "$max_bytes" \
    --create-dirs --output "$staged" --write-out '%{http_code}' <&8 2>/dev/null
)
code=$?
exec 8<&-
size=0
[[ ! -e $staged ]] || size=$(exec stat -c %s -- "$staged")
((code != 63 && size <= max_bytes)) || fail too_large "the file is over the limit of $((max_bytes >> 20)) MiB"
case $code:$status in
0:200) ;;
22:40[0134] | 22:410) fail expired "the link was refused with HTTP $status, so it has most likely expired" ;;
0:* | 22:*) fail broken "the link was answered with HTTP $status" ;;
1:*) fail bad_link "the link leads to an address that is not http or https" ;;
3:* | 47:*) fail bad_link "the link is malformed, or redirects more than 10 times" ;;
5:* | 6:* | 7:*) fail broken "the box could not reach the link's host" ;;
23:*) fail not_written "the download could not be stored, most likely because the disk is full" ;;
28:*) fail broken "the transfer stalled" ;;
*) fail broken "the transfer broke off, with curl's code $code" ;;
esac
hash=$(exec sha256sum <"$staged") || fail not_written "the download was removed before it was put in place"

# The first move is a copy if the place is on another disk. The second is always a rename.
{ mkdir -p -- "${real%/*}" && mv -fT -- "$staged" "$beside"; } || fail not_written "the file could not be written in its folder"
# Every change to files holds this lock.
{ exec 9<"$scratch" && flock -w 30 9; } || fail broken "another change to files held its lock for too long"
now=''
[[ ! -e $real && ! -L $real ]] || now=$(exec stat -c '%s %y' -- "$real")
[[ $now == "$version" ]] || fail conflict "something else wrote to that path during the transfer, and was left alone"
[[ ! $version ]] || chmod --reference="$real" -- "$beside"
mv -fT -- "$beside" "$real" || fail not_written "the file could not be put in place"
echo "saved $size bytes, sha256 ${hash%% *}"
