# shellcheck shell=bash
# Reports on a job, and writes nothing.
source record.sh

select_job "$1"
shift
check_format || refuse "$problem"
report "$@"
