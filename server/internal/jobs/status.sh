# shellcheck shell=bash
# Reports on a job, and writes nothing.
source report.sh
source until.sh

declare job wait
[[ -z $until_pattern ]] || check_pattern
open_job "$job"
report "$wait"
