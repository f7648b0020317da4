# shellcheck shell=bash
# What writing and reading the history share. A record is one file, named MICROSECONDS-BYTES-ID.
source ../guest/lib.sh

changes=$state/changes

# A record is base64, spelt in bytes that begin no UTF-8 character: no search matches it, and no substitution changes it.
plain='A-Za-z0-9+/=' disguised='\200-\300'

# Whatever text was added to a record is dropped.
undisguise() {
  tr -dc "$disguised\n" | tr "$disguised" "$plain"
}

# find_records ID: sets records, oldest first. An empty id finds all.
find_records() {
  local record
  records=()
  # shellcheck disable=SC2231 # without an id it is a glob
  for record in "$changes"/*-${1:-chg_*}; do
    [[ ${record##*/} != [1-9]+([0-9])-+([0-9])-chg_+([0-9a-f]) || ! -f $record ]] || records+=("$record")
  done
}

# describe_record FILE: sets its record_seconds, record_bytes and record_id.
# shellcheck disable=SC2034 # for the callers
describe_record() {
  local name=${1##*/}
  record_seconds=$((${name%%-*} / 1000000)) record_id=${name##*-} name=${name#*-}
  record_bytes=$((10#${name%-*}))
}
