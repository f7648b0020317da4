# shellcheck shell=bash
# Ends a job and all that it started.
source record.sh

# Sets members to the job's live processes: its session, whatever carries its mark, their descendants and their sessions.
find_members() {
  local -A marked=() parent=() session_of=() born=() found=()
  local path p grew=1
  while read -r path; do
    marked[${path//[^0-9]/}]=1
  done < <(grep -slzxF "BOX_MCP_JOB=$box/$id" /proc/[0-9]*/environ)
  for path in /proc/[0-9]*; do
    p=${path#/proc/}
    read_process "$p" || continue
    parent[$p]=${process[1]} born[$p]=${process[19]} group_of[$p]=${process[2]} session_of[$p]=${process[3]}
    if [[ ${marked[$p]-} || $p == "$session" || ${process[3]} == "$session" || ${seen[$p]-} == "${born[$p]}" ]]; then found[$p]=1; fi
  done
  while ((grew)); do
    grew=0
    for p in "${!parent[@]}"; do
      if [[ -z ${found[$p]-} && ${found[${parent[$p]}]-}${found[${session_of[$p]}]-} ]]; then found[$p]=1 grew=1; fi
    done
  done
  members=("${!found[@]}")
  # Remembered, because a child is handed to init when its parent dies.
  for p in "${members[@]}"; do seen[$p]=${born[$p]}; done
  ((${#members[@]}))
}

signal_members() {
  local p
  [[ -z $session ]] || kill "-$1" -- "-$session"
  for p in "${members[@]}"; do
    [[ ${group_of[$p]} == "$session" ]] || kill "-$1" "$p"
  done
} 2>/dev/null

# end_job MILLISECONDS: TERM, then KILL after that long. Whatever is left is written to the survivors file.
end_job() {
  local -A seen=() group_of=()
  local session='' members=() give_up=$((${EPOCHREALTIME/./} + $1 * 1000)) tries p
  read_records
  ! leader_is_alive || session=$pid
  find_members || return 0
  signal_members TERM
  signal_members CONT
  while ((${EPOCHREALTIME/./} < give_up)); do
    pause 20
    find_members || return 0
  done
  for ((tries = 0; tries < 20; tries++)); do
    signal_members KILL
    pause 20
    find_members || return 0
  done
  for p in "${members[@]}"; do echo "$p ($(<"/proc/$p/comm"))"; done >"$dir/survivors"
}
