# shellcheck shell=bash
# Ends the container when Envoy or the loader is stuck.

# Leaves in $helpers the processes that the loader waits for, which are all below process $1 but Envoy, this
# one and those that watch the volume and the Secret.
find_helpers() {
  local children=() child name
  read -r -a children <"/proc/$1/task/$1/children"
  for child in "${children[@]}"; do
    read -r name <"/proc/$child/comm"
    [[ " $envoy $fetcher $BASHPID " == *" $child "* || $name == tail ]] || { helpers+=("$child"); find_helpers "$child"; }
  done
}

# Adds to $trace how often the first thread of process $1 has slept, which tells whether it has woken. With $2, to be
# running counts as progress too, as does a kernel that keeps no such count.
trace_thread() {
  local status=
  read -r -d '' status <"/proc/$1/status"
  if [[ $status =~ [^n]voluntary_ctxt_switches:.([1-9][0-9]*) && (-z ${2:-} || $status != *State:?R*) ]]; then
    trace+=" ${BASH_REMATCH[1]}"
  else
    trace+=" at $SECONDS"
  fi
}

# Runs beside the loader, and ends the container when that or Envoy's main thread has neither woken nor worked for
# STALL_SECONDS. Both wake every second when idle, and a long load or an overload is work, however slow.
watch_for_stalls() {
  local limit=${STALL_SECONDS:-20} timer name trace helper helpers
  # shellcheck disable=SC2192 # These are meant to be empty.
  local -A traces=([Envoy]= [loader]=) stalled=()
  exec {timer}<>timer
  while read -r -t $(((limit + 3) / 4)) -u "$timer"; [[ -e /proc/$loader ]]; do
    for name in loader Envoy; do
      # shellcheck disable=SC1007 # These are meant to be empty.
      trace= helpers=()
      if [[ $name == Envoy ]]; then trace_thread "$envoy" running; else trace_thread "$loader"; find_helpers "$loader"; fi 2>/dev/null
      for helper in "${helpers[@]}"; do trace_thread "$helper" running; done 2>/dev/null
      [[ $trace == "${traces[$name]}" ]] || traces[$name]=$trace stalled[$name]=0
      ((stalled[$name]++ < 4)) && continue
      say "restarting: ${name/loader/the loader} has been stuck for $limit seconds"
      kill -KILL "$envoy" "${helpers[@]}"
      # A container's first process takes no SIGKILL from inside. If it does not heed these, the liveness probe fails.
      kill -USR1 "$loader"
      kill -CONT "$loader"
      read -r -t 2 -u "$timer"
      kill -KILL "$loader"
      return
    done
  done
}
