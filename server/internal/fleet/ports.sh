# shellcheck shell=bash
# Waits for a TCP listener on a port, and gives the addresses that it is bound to. It connects to nothing.
source ../guest/lib.sh

declare port wait
printf -v port %04X "$port"
give_up=$((${EPOCHREALTIME/./} + wait * 1000))

while :; do
  # The columns are the local address, the remote one, and the state; 0A is LISTEN.
  addresses=$(grep -shoP "^ *\d+: \K[0-9A-F]+(?=:$port \S+ 0A )" /proc/net/tcp /proc/net/tcp6)
  [[ -z $addresses && ${EPOCHREALTIME/./} -lt $give_up ]] || break
  pause 50
done
for address in $addresses; do emit listener "address=$address"; done
finish
