# shellcheck shell=bash
# Usage: bash jobs-format-1-running.sh BOX KEY SCRIPT
# Starts a job as format 1 did, and prints its id: a supervisor holds the folder's lock, cat stores the output, and the
# end is written in place. It must work with every later release, so never change it.
set -eu
box=$1 script=$3
id=job_$(printf '%s\0%s' "$box" "$2" | sha256sum | cut -c1-32)
dir=$HOME/.chatgpt-box-mcp/jobs/$id
mkdir -p "$dir"
exec 9<"$dir"
flock -x 9
echo 1 >"$dir/format"
echo "job $(printf 'job\0%s\0\0%s' 0 "$script" | sha256sum | cut -c1-64) 5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5" >"$dir/request"
printf %s "$script" >"$dir/script"
printf '\0' | tee "$dir/stdout.log" >"$dir/stderr.log"
printf '%-63s\n' "running - $EPOCHREALTIME" >"$dir/status"

supervise() {
  local code outcome=failed
  {
    read -r -a process <"/proc/$BASHPID/stat"
    echo "$BASHPID ${process[21]} $(</proc/sys/kernel/random/boot_id) $box $EPOCHREALTIME" >"$dir/pid"
    BOX_MCP_JOB=$box/$id exec setsid bash "$dir/script" 9<&-
  } > >(exec cat >>"$dir/stdout.log" 9<&-) 2> >(exec cat >>"$dir/stderr.log" 9<&-) &
  wait $!
  code=$?
  ((code)) || outcome=succeeded
  [[ ! -e $dir/cancel ]] || outcome=cancelled
  printf '%-63s\n' "$outcome $code $EPOCHREALTIME" 3<>"$dir/status" >&3
}
export -f supervise
box=$box id=$id dir=$dir setsid -f bash -c supervise </dev/null &>/dev/null
until [[ -s $dir/pid ]]; do sleep 0.01; done
echo "$id"
