# shellcheck shell=bash
# Reports on a job, and writes nothing.
source record.sh

declare job wait
select_job "$job"
check_format || refuse "$problem"
report "$wait"
