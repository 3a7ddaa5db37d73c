# shellcheck shell=bash
# Hands files to Envoy, and asks the status port whether it runs them.

# Leaves the status port's answer to $1 in $answer.
ask() {
  local socket
  answer=
  { exec {socket}<>"/dev/tcp/${BIND_ADDRESS:-127.0.0.1}/__PRIVATE_STATUS_PORT__"; } 2>/dev/null || return
  printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&"$socket"
  IFS= read -r -d '' -t 2 -u "$socket" answer
  local status=$?
  exec {socket}>&-
  ((status <= 128)) && [[ $answer == HTTP/1.?\ 200* ]]
}

# Reads all that Envoy has to say about the files moved so far, until the time $1 at most: the rest of a refusal names
# the field, and a later one must not be blamed on the next file. One thread loads files, logs and answers the status
# port, so an answer means that it has finished; it gives none while its log is full.
hear_out() {
  local answered=
  while ((SECONDS < $1)) && ! is_stopping; do
    if ! read -t 0 -u "$log"; then
      [[ -n $answered ]] && return
      ask __VERSIONS_PATH__ && answered=1
    fi
    pause 0.002
  done
}

# Moves standard input into place as file $1, under a version that Envoy has not seen.
publish() {
  local edit=
  [[ $1 == "$listeners" ]] && edit=$rebind
  [[ $1 == "$clusters" ]] && edit='__PODS_FROM_FILES__;'$prefer_zone
  [[ $1 == pods-* ]] && edit=$prefer_zone
  sed -e "1s/^{/{\"version_info\":\"$1@$serial\",/" -e "$edit" >staged && mv staged "$xds/$1"
}

# Publishes file $1 with the command $2 and its further arguments, and remembers that Envoy has yet to confirm it.
install() {
  versions[$1]=$((++serial))
  "$2" "$1" "${@:3}" || refusal="the loader could not write $1"
  # Envoy reads these once, and an open stream can keep it at the version of a file that was removed and is back.
  [[ $1 != __FIXED_SECRET_FILES__* ]] || unset "versions[$1]"
}

# Waits until Envoy runs every installed file that it subscribes to. Fails if Envoy refuses one.
confirm() {
  local deadline=$((SECONDS + confirm_seconds)) name pending
  while ((${#versions[@]})); do
    pending=
    ask __VERSIONS_PATH__ || pending=1
    for name in "${!versions[@]}"; do
      [[ ${answer//"\"$name@${versions[$name]}\""/} == *"\"$name@"* ]] && pending=1
    done
    if [[ -n $pending ]]; then pause 0.002; else pause 0; fi
    if [[ -z $refusal$pending ]]; then
      break
    elif [[ -z $refusal ]] && ((SECONDS >= deadline)); then
      refusal="Envoy did not confirm it within $confirm_seconds seconds" seen_head=
    fi
    if [[ -n $refusal ]] || is_stopping; then versions=(); hear_out "$deadline"; return 1; fi
  done
  versions=()
}

# Leaves in $warming the number of clusters that wait for their first answer from DNS.
count_warming() {
  warming=0
  ask __WARMING_PATH__ && [[ $answer =~ warming_clusters:\ ([0-9]+) ]] && warming=${BASH_REMATCH[1]}
}

# A route to a warming cluster answers 503, so new ones get a moment. The $1 that were warming before have had theirs,
# so a name that gets no answer delays one change and no more.
await_warming() {
  local deadline=$((SECONDS + warm_seconds)) warming
  while count_warming; ((warming > $1 && SECONDS < deadline)) && ! is_stopping; do pause 0.01; done
}

report() {
  local ready=503 body="\\\"loaded\\\":\\\"$loaded\\\""
  [[ -n $loaded && -z $closing ]] && ready=200
  [[ -n $rejected ]] && body+=",\\\"rejected\\\":{\\\"revision\\\":\\\"$rejected\\\",\\\"reason\\\":\\\"$reason\\\"}"
  [[ -n $watching ]] && body+=',\"watching\":true'
  # shellcheck disable=SC2182 # The placeholder becomes a format that takes these four.
  printf '__STATUS_TABLE_FORMAT__' "$status_table" "$ready" "{$body}" "$metrics_route" >staged && mv staged "$xds/$status_table"
}
