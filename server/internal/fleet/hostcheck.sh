# shellcheck shell=bash
# Finds whether a server refuses a host name. One that refuses localhost as well only wants a login.
source ../guest/lib.sh
source http.sh

declare address host port

ask "$address" "$host" 1500
case $status$reply in
403*server.allowedHosts* | 403*preview.allowedHosts*) server=vite ;;
[24]0[03]*$'\r\n\r\nInvalid Host header'*) server=webpack ;;
400*DisallowedHost*) server=django ;;
400* | 403* | 421*) server=other ;;
*) finish ;;
esac
if [[ $server == other ]]; then
  refusal=$status
  ask "$address" "localhost:$port" 1500
  [[ $status != "$refusal" && $status != closed ]] || finish
fi
emit picky "server=$server"
finish
