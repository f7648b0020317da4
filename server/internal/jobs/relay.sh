# shellcheck shell=bash
# A relay stores one stream of a job. It tells the supervisor what it does on descriptor 6.
#
# Output goes through a pipe, because "echo >/dev/stderr" would truncate a log that was handed over as a file. Each
# byte's top bit is flipped, so that no search of the home directory finds it, and no "sed -i" changes it.
source claim.sh

# store NAME OFFSET: appends descriptor 8 to the segment on descriptor 3, which starts at that offset.
store() {
  local code
  until stdbuf -o0 tr '\200-\377\0-\177' '\0-\377' <&8 >&3; do
    code=$?
    # The disk is full. What tr held is lost, and the next one goes on, so the command is not held up.
    ((++failures > 1000)) || echo "gap gap.$1.$(($2 + $(stat -Lc %s /dev/fd/3)))" >&6
    ((code == 1 || code > 128)) || exec cat >/dev/null
  done
}

# rotate NAME: begins a new segment once this one has 16 MiB. The first is kept, and at least the last 240 MiB.
rotate() {
  local size name
  size=$(stat -Lc %s /dev/fd/3)
  printf -v name %s.%016d "$1" $((offset + size))
  ((size >= 16 << 20)) && exec 3>>"$dir/$name" || return 0
  ((offset += size))
  later+=("$offset")
  echo "keep $name" >&6
  while ((${#later[@]} > 1 && offset - later[1] >= 240 << 20)); do
    printf -v name %s.%016d "$1" "${later[0]}"
    later=("${later[@]:1}")
    rm -f -- "$dir/$name"
    echo "drop $name" >&6
  done
}

# relay NAME FIRST, with the first segment on descriptor 3. FIRST is a byte that has been read already, if any, or NUL
# for that byte. It starts no program until there is output.
relay() {
  local first=$2 whole short offset=0 failures=0 later=() counts line
  exec 5>&- 8<&- 9<&-
  if [[ $first ]] || IFS= read -r -n 1 -d '' first; then
    open_pipe counts
    first=${first:-NUL}
    # Each dd makes 1,024 reads, or fewer at the end of the stream.
    while :; do
      exec 8< <(
        if [[ $first == NUL ]]; then printf '\0'; else printf %s "$first"; fi
        exec dd bs=16K count=1024 status=noxfer 2>&"$counts"
      )
      first='' whole=1024 short=0
      store "$1" "$offset"
      while read -r -t 0 -u "$counts" && read -r -u "$counts" line; do
        [[ $line != *' records in' ]] || IFS='+ ' read -r whole short _ <<<"$line"
      done
      ((whole + short == 1024)) || break
      rotate "$1"
    done
  fi
  echo closed >&6
}
