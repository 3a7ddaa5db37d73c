import { subscriptionFile, XDS_DIRECTORY } from "../envoy/config.ts";
import { BOOTSTRAP, CONNECTIONS_PATH, STATUS_TABLE, STATUS_TABLE_FORMAT, VERSIONS_PATH } from "./bootstrap.ts";
import { CLUSTERS_FILE, FIRST_PART, FORMAT_VERSION, HEAD_FILE, LISTENERS_FILE } from "./bundle.ts";
import { STATUS_PORT } from "./status-port.ts";

/** Backslashes stay as written, except the one that keeps a shell expansion from being TypeScript's. */
function bash(text: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(text, ...values).replaceAll("\\${", "${");
}

/**
 * The proxy container's command: it runs Envoy and feeds it each revision that appears in the configuration volume.
 * It needs only bash, coreutils, grep, sed and gzip.
 *
 * Kubernetes rewrites `$$` and `$(NAME)` in a command, so the script uses neither.
 */
export const LOADER_SCRIPT = bash`set -u -o pipefail
export LC_ALL=C
umask 077
cd "$WORK_DIR" || exit 1

readonly xds=${XDS_DIRECTORY} clusters=${CLUSTERS_FILE} listeners=${LISTENERS_FILE}
readonly status_table=${subscriptionFile("routes", STATUS_TABLE)} prune_after_seconds=5 confirm_seconds=60
declare -A installed=() versions=()
serial=0 seen_head= loaded= rejected= reason= refusal= log_line= prune_at= retry_at=0 stopping=

say() { printf 'loader: %s\n' "$*" >&2; }

bind='"address":"0.0.0.0"'
if [[ -n \${BIND_ADDRESS:-} ]]; then
  bind="\"address\":\"$BIND_ADDRESS\""
elif grep -Eqs '^[0-9a-f]{32} \w+ \w+ 00 ' /proc/net/if_inet6; then
  bind='"address":"::","ipv4_compat":true'
fi
readonly rebind="s/\"address\":\"0\.0\.0\.0\"/$bind/g"

# Waits up to $1 seconds without forking, by reading Envoy's log. Passes the log on and notes the first refusal.
pause() {
  local timeout=$1 text status lines
  for ((lines = 0; lines < 500; lines++)); do
    IFS= read -r -t "$timeout" -u "$log" text
    status=$?
    log_line+=$text
    ((status > 128)) && return
    ((status == 0)) || crashed
    # Envoy quotes what it refuses, and that can be a private key.
    [[ $log_line == '[envoy]'* ]] && relay
    log_line=
    read -t 0 -u "$log" || return
  done
}

relay() {
  local line=\${log_line:0:2000}
  line=\${line%%-----BEGIN*} line=\${line%%inline_bytes*} line=\${line%%inline_string*}
  printf '%s\n' "$line" >&2
  [[ -z $refusal && $line =~ Filesystem\ config\ update\ (rejected|failure):?\ (.*) ]] && refusal=\${BASH_REMATCH[2]}
}

crashed() {
  wait "$envoy"
  say "Envoy exited unexpectedly with status $?"
  exit 1
}

# Leaves the status port's answer to $1 in $answer.
ask() {
  local socket
  answer=
  { exec {socket}<>"/dev/tcp/\${BIND_ADDRESS:-127.0.0.1}/${STATUS_PORT}"; } 2>/dev/null || return
  printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&"$socket"
  IFS= read -r -d '' -t 2 -u "$socket" answer
  local status=$?
  exec {socket}>&-
  ((status <= 128)) && [[ $answer == HTTP/1.?\ 200* ]]
}

# Moves standard input into place as file $1, under a version that Envoy has not seen.
publish() {
  local edit=
  [[ $1 == "$listeners" ]] && edit=$rebind
  sed -e "1s/^{/{\"version_info\":\"$1@$serial\",/" -e "$edit" >staged && mv staged "$xds/$1"
}

# Publishes the contents of $2 as file $1, and remembers that Envoy has yet to confirm it.
install() {
  versions[$1]=$((++serial))
  publish "$1" <"$2" || refusal="the loader could not write $1"
}

# Waits until Envoy runs every installed file that it subscribes to. Fails if Envoy refuses one.
confirm() {
  local deadline=$((SECONDS + confirm_seconds)) name pending
  while ((\${#versions[@]})); do
    pending=
    ask ${VERSIONS_PATH} || pending=1
    for name in "\${!versions[@]}"; do
      [[ \${answer//"\"$name@\${versions[$name]}\""/} == *"\"$name@"* ]] && pending=1
    done
    pause 0.002
    if [[ -z $refusal$pending ]]; then
      break
    elif [[ -z $refusal ]] && ((SECONDS >= deadline)); then
      refusal="Envoy did not confirm it within $confirm_seconds seconds" seen_head=
    fi
    [[ -n $refusal || -n $stopping ]] && { versions=(); return 1; }
  done
  versions=()
}

report() {
  local ready=503 body="\\\"loaded\\\":\\\"$loaded\\\""
  [[ -n $loaded && -z $stopping ]] && ready=200
  [[ -n $rejected ]] && body+=",\\\"rejected\\\":{\\\"revision\\\":\\\"$rejected\\\",\\\"reason\\\":\\\"$reason\\\"}"
  printf '${STATUS_TABLE_FORMAT}' "$status_table" "$ready" "{$body}" >staged && mv staged "$xds/$status_table"
}

# Splits the volume's bundle into next/: 0 is the index and 1, 2... are its files. Fails until all parts have arrived.
unpack() {
  local checksum=$1 slot=$2 count=$3 parts=("$CONFIG_DIR/${FIRST_PART}") part
  for ((part = 1; part <= count; part++)); do parts+=("$CONFIG_DIR/$slot$part"); done
  rm -rf next && mkdir next &&
    [[ $(cat "\${parts[@]}" 2>/dev/null | tee next/packed | sha256sum) == "$checksum "* ]] &&
    gzip -dc next/packed | csplit -s -f next/ -b %d - '/^{"resources":\[$/' '{*}'
}

# Makes Envoy run the bundle in folder $1. Clusters come first, old and new together, so that no route ever names a
# missing one; then route tables and keys; then the listeners that subscribe to them.
activate() {
  local -A changed=() wanted=()
  local name digest number=0
  refusal=
  while read -r name digest; do
    ((++number))
    [[ $name =~ ^[a-z0-9-]+\.json$ ]] || { refusal="the bundle names a file that is not allowed"; return 1; }
    wanted[$name]=$digest
    [[ \${installed[$name]:-} == "$digest" ]] || changed[$name]=$1/$number
  done <"$1/0"

  if [[ -v changed[$clusters] ]]; then
    cp "\${changed[$clusters]}" wanted-clusters
    { echo '{"resources":['
      sed -s -e '1d;$d' -e 's/,$//' wanted-clusters "$xds/$clusters" | sort -s -u -t '"' -k 4,4 | sed '$!s/$/,/'
      echo ']}'; } >union
    changed[$clusters]=union prune_at=0
  fi
  install_changed "$clusters" && install_changed 'routes-*' 'secret-*' && install_changed "$listeners" || return

  for name in "\${!installed[@]}"; do
    [[ -v wanted[$name] ]] || { rm -f "$xds/$name"; unset "installed[$name]"; }
  done
  [[ -z $prune_at ]] || prune_at=$((SECONDS + prune_after_seconds))
}

# Installs those of activate's changed files that match a pattern.
install_changed() {
  local name pattern
  for name in "\${!changed[@]}"; do
    for pattern; do
      [[ $name == $pattern ]] && { install "$name" "\${changed[$name]}"; installed[$name]=\${wanted[$name]}; }
    done
  done
  confirm
}

load() {
  if activate next; then
    rm -rf accepted && mv next accepted
    loaded=$1 rejected=
    say "loaded revision $1"
  elif [[ -z $stopping ]]; then
    refuse "$1" "$refusal"
    # Envoy keeps the valid half of a file that it refuses, so go back to a whole configuration.
    activate accepted
    rm -rf next
  fi
  report
}

refuse() {
  rejected=$1 reason=\${2:0:300}
  reason=\${reason//[\"\\]/\'} reason=\${reason//[^[:print:]]/?}
  say "revision $1 was rejected: $reason"
}

poll() {
  local head=
  { read -r head <"$CONFIG_DIR/${HEAD_FILE}"; } 2>/dev/null
  [[ $head == "$seen_head" ]] && return
  if [[ $head =~ ^${FORMAT_VERSION}\ ([0-9a-f]+)\ ([0-9a-f]{64})\ ([ab])\ ([0-9])$ ]]; then
    local fields=("\${BASH_REMATCH[@]:1}")
    ((retry_at-- > 0)) && return
    unpack "\${fields[@]:1}" || { retry_at=10; return; }
    seen_head=$head
    load "\${fields[0]}"
  else
    seen_head=$head
    say "waiting: the configuration's head is missing or not in format ${FORMAT_VERSION}"
  fi
}

# Removing the listeners makes Envoy refuse new connections and close each open one after its next response.
drain() {
  local deadline=$((stopping + DRAIN_DEADLINE_SECONDS))
  say "draining"
  report
  while [[ -n $loaded ]] && ((SECONDS < stopping + DRAIN_DELAY_SECONDS)); do pause 0.1; done
  install "$listeners" empty
  while ((SECONDS < deadline)); do
    pause 0.1
    ask ${CONNECTIONS_PATH} || continue
    printf %s "$answer" | grep -Ev '^listener\.(admin|_status)\.' | grep -E 'cx_active: [1-9]' >/dev/null || break
  done
}

rm -rf "$xds" accepted && mkdir "$xds" accepted || exit 1
printf '{"resources":[\n]}\n' | tee empty accepted/1 >accepted/2
printf '%s none\n' "$clusters" "$listeners" >accepted/0
publish "$clusters" <empty && publish "$listeners" <empty && report || exit 1
printf %s '${JSON.stringify(BOOTSTRAP)}' | sed "$rebind" >bootstrap.json
rm -f log && mkfifo log || exit 1

trap 'stopping=\${stopping:-$SECONDS}' TERM INT
trap : PIPE
envoy --config-path bootstrap.json --disable-hot-restart --concurrency 2 --drain-strategy immediate \
  --log-level warn --log-format '[envoy][%Y-%m-%dT%T.%e][%l] %v' 2>log &
envoy=$!
trap 'kill "$envoy" 2>/dev/null' EXIT
exec {log}<log

until [[ -n $stopping ]] || ask ${VERSIONS_PATH}; do pause 0.025; done
while [[ -z $stopping ]]; do
  poll
  if [[ -n $prune_at ]] && ((SECONDS >= prune_at)); then
    prune_at= refusal=
    install "$clusters" wanted-clusters
    confirm
  fi
  pause 0.025
done
drain
kill "$envoy"
cat <&"$log" >/dev/null
wait "$envoy"
say "stopped"
`;
