# shellcheck shell=bash
# The supervisor keeps every segment open, and knows every record. So it can put back a folder that the user's own
# commands have deleted or rewritten, or that a restore has replaced with a copy.
source claim.sh

declare command_start
own_records=()
# Descriptors by a segment's name: what its relay writes to and, once that has lost its name, the copy and its source.
declare -A original=() mirror=() mirror_source=()

keep_segment() {
  local opened
  exec {opened}<"$dir/$1" && original[$1]=$opened
}

drop_mirror() {
  local to=${mirror[$1]-} from=${mirror_source[$1]-}
  [[ -z $to ]] || exec {to}>&- {from}<&-
  unset "mirror[$1]" "mirror_source[$1]"
}

drop_segment() {
  local opened=${original[$1]-}
  drop_mirror "$1"
  [[ -z $opened ]] || exec {opened}<&-
  unset "original[$1]"
  rm -f -- "$dir/$1"
}

# A relay cannot change files without losing what it holds, so it writes on, and a mirror follows it.
mirror_segment() {
  local to=${mirror[$1]-} from=${mirror_source[$1]-}
  if [[ $to && $dir/$1 -ef /dev/fd/$to ]]; then
    [[ /dev/fd/$to -nt /dev/fd/$from ]] || cat <&"$from" >&"$to" && return 0
  else
    drop_mirror "$1"
    exec {to}>"$dir/.mirror" {from}<"/dev/fd/${original[$1]}" || return 1
    mirror[$1]=$to mirror_source[$1]=$from
    cat <&"$from" >&"$to" && mv -f -- "$dir/.mirror" "$dir/$1" && return 0
    rm -f -- "$dir/.mirror"
  fi
  drop_mirror "$1"
  return 1
}

repair_logs() {
  local name failed=0
  for name in "${!original[@]}"; do
    [[ $dir/$name -ef /dev/fd/${original[$name]} ]] || mirror_segment "$name" || failed=1
  done
  return "$failed"
}

# It fails if a log is not whole.
repair() {
  local name version='' first='' result
  read -r -n 20 version <"$dir/format"
  read -r -n 200 first <"$dir/claim"
  [[ $version == 2 ]] || { make_folder && echo 2 >"$dir/format"; }
  [[ $first == "$own_claim" ]] || echo "$own_claim" >"$dir/claim"
  for name in "${own_records[@]}"; do [[ -e $dir/$name ]] || echo >"$dir/$name"; done
  if [[ $own_copy && ! -s $own_copy ]] && make_copies; then printf '%s\n' "$own_claim" "${own_records[@]}" >"$own_copy"; fi
  repair_logs
  result=$?
  [[ -s $dir/command ]] || printf %b "$command_start" >"$dir/command"
  return "$result"
}
