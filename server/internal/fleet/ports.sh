# shellcheck shell=bash
# Waits for an app to listen on a TCP port, and gives the addresses that are bound.
# The vendor's relay to loopback listens on the same port, at the box's own addresses. With no app behind it, it hangs
# up, which is the only way to tell it from an app at such an address.
source ../guest/lib.sh
source http.sh

declare port wait
declare -A is_app
printf -v hex_port %04X "$port"
give_up=$((${EPOCHREALTIME/./} + wait * 1000))

# to_ip ADDRESS: sets ip. The kernel prints an address as little-endian 32-bit words.
to_ip() {
  local i word
  ip=''
  if [[ ${#1} -eq 8 || $1 == 0000000000000000FFFF0000* ]]; then
    word=${1: -8}
    printf -v ip %d.%d.%d.%d "0x${word:6:2}" "0x${word:4:2}" "0x${word:2:2}" "0x${word:0:2}"
    return
  fi
  for i in 0 8 16 24; do ip+=:${1:i+6:2}${1:i+4:2}:${1:i+2:2}${1:i:2}; done
  ip=${ip#:}
}

while :; do
  found=0 bound=() unknown=()
  # The columns are the local address, the remote one, and the state; 0A is LISTEN.
  addresses=$(grep -shoP "^ *\d+: \K[0-9A-F]+(?=:$hex_port \S+ 0A )" /proc/net/tcp /proc/net/tcp6)
  for address in $addresses; do
    to_ip "$address"
    bound+=("$ip")
    [[ $ip =~ ^(127\.|[0.:]+$|[0:]+:0001$) ]] && is_app[$ip]=1
    case ${is_app[$ip]} in
    1) found=1 ;;
    '') unknown+=("$ip") ;;
    esac
  done
  ((found)) && break
  if ((${#unknown[@]})); then
    for ip in "${unknown[@]}"; do
      ask "$ip" localhost 1000
      if [[ $status == closed || $status == 502 ]]; then is_app[$ip]=0; else is_app[$ip]=1; fi
    done
    continue # the relay may have answered for an app that has just come up
  fi
  ((${EPOCHREALTIME/./} < give_up)) || break
  pause 50
done
for ip in "${bound[@]}"; do emit listener "address=$ip" "app=${is_app[$ip]:-0}"; done
finish
