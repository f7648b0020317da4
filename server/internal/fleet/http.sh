# shellcheck shell=bash
# Asks a server in the box for its front page, and starts no program to do so.

declare port
trap '' PIPE

# ask IP HOST MILLISECONDS: sets status to the HTTP status, "closed" if the connection ended with nothing said, or else
# "other"; and reply to the first of what follows.
# shellcheck disable=SC2034 # for the parts that follow
ask() {
  local seconds line=''
  status=closed reply=''
  to_seconds seconds "$3"
  {
    printf 'GET / HTTP/1.1\r\nHost: %s\r\nAccept: text/html\r\nConnection: close\r\n\r\n' "$2" >&3
    read -r -t "$seconds" -n 200 -u 3 line
    [[ $? -eq 1 && -z $line ]] || status=other
    if [[ $line =~ ^HTTP/[0-9.]+\ ([0-9]{3}) ]]; then
      status=${BASH_REMATCH[1]}
      read -r -t 0.2 -N 4000 -u 3 reply
    fi
  } 2>/dev/null 3<>"/dev/tcp/$1/$port"
}
