# shellcheck shell=bash
# Watches the proxy's Secret through Envoy, which adds TLS, and keeps its newest copy in the file "fetched".

# Starts a GET of the namespace's Secrets with the suffix $1, as the type $2, and leaves the connection in $api.
call_api() {
  local token='' code=''
  # The kubelet replaces the token while the pod runs.
  { read -r token <"$ACCOUNT_DIR/token"; exec {api}<>"/dev/tcp/${BIND_ADDRESS:-127.0.0.1}/__API_PORT__"; } 2>/dev/null || return
  printf 'GET %s HTTP/1.0\r\nHost: %s\r\nUser-Agent: wakegate-proxy\r\nAccept: %s\r\nAuthorization: Bearer %s\r\n\r\n' \
    "/api/v1/namespaces/$NAMESPACE/secrets$1" kubernetes.default.svc "$2" "$token" >&"$api"
  read -r -t "$answer_seconds" -u "$api" _ code _
  [[ $code == 200 ]] && return
  trouble=${code//[^0-9]/}
  exec {api}>&-
  return 1
}

# Leaves the version of Secret $1, and its data in base64, in $found. An annotation can have a field's name, and comes
# after the version and before the data.
read_secret() {
  local api key value
  call_api "/$1" application/json || return
  tr '{,' '\n' <&"$api" >fields
  exec {api}>&-
  found=()
  while IFS='"' read -r _ key _ value _; do
    case $key in
      resourceVersion) found[$key]=${found[$key]:-$value} ;;
      __HEAD_FILE__ | __FIRST_PART__ | __SLOT_KEY__) found[$key]=$value ;;
    esac
  done <fields
  : >fields
}

# The file gets the Secret's version and its head, each on a line, and then all parts. It must be whole, since it
# takes the place of the volume.
fetch() {
  local version checksum slot count part first=0
  local -A found=()
  read_secret "${secrets[0]}" && version=${found[resourceVersion]:-} && [[ $version =~ $is_version ]] || return
  { echo "$version" && printf '%s\n' "${found[__HEAD_FILE__]:-}" "${found[__FIRST_PART__]:-}" | base64 -d; } >fetching || return
  { read -r _ && read -r _ _ checksum slot count _; } <fetching && [[ $slot$count =~ ^[ab][0-__PARTS_PER_SLOT__]$ ]] || return
  [[ $slot == b ]] && first=__PARTS_PER_SLOT__
  for ((part = 1; part <= count; part++)); do
    read_secret "${secrets[first + part]}" && printf '%s\n' "${found[__SLOT_KEY__]:-}" | base64 -d >>fetching || return
  done
  [[ $(tail -n +3 fetching | sha256sum) == "$checksum "* ]] && mv fetching fetched || return
  fetched_version=$version
  echo >&"$wake"
}

# Fetches the Secret after each change, for $1 seconds. It starts from the current state, so no version can be too old,
# and a change that it missed is no different from another. As a table, an event holds little but the version.
watch_once() {
  local api watch event version is_later=0
  call_api "?watch=true&resourceVersion=0&includeObject=None&timeoutSeconds=$1&fieldSelector=metadata.name%3D${secrets[0]}" \
    'application/json;as=Table;g=meta.k8s.io;v=v1' || return
  watch=$api
  while read -r -t $(($1 + answer_seconds)) -u "$watch" event; do
    [[ $event == '{"type":"ERROR"'* ]] && break
    [[ $event =~ ^\{\"type\":\"(ADDED|MODIFIED).*\"resourceVersion\":\"([0-9]+) ]] || continue
    version=${BASH_REMATCH[2]}
    # One fetch covers many events. A restored cluster's versions start lower, and a slot can change between two reads.
    ((version <= fetched_version && is_later)) || [[ $version == "$fetched_version" ]] || fetch || fetch || break
    is_later=1
    [[ -s watching ]] || { say "watching Secret ${secrets[0]}" && echo >watching && echo >&"$wake"; }
  done
  exec {watch}>&-
}

# Runs beside the loader. The random times keep a fleet of pods from calling together after an outage.
watch_secret() {
  local usual=${WATCH_SECONDS:-40} answer_seconds=${ANSWER_SECONDS:-10} longest_ms=250 fetched_version='' told=''
  # shellcheck disable=SC2206 # It is a list of names.
  local secrets=($SECRETS) seconds started_at trouble pause_ms timer wake
  trap : PIPE
  exec {timer}<>timer {wake}<>wake
  until ask __VERSIONS_PATH__; do read -r -t 0.1 -u "$timer"; done
  for ((;;)); do
    seconds=$((usual + RANDOM % (usual / 2 + 1))) started_at=$SECONDS trouble=''
    watch_once "$seconds"
    if [[ -s watching && -z $trouble ]] && ((SECONDS - started_at >= seconds && SECONDS - started_at < seconds + answer_seconds)); then
      longest_ms=250 told=''
      continue
    fi
    [[ -n $told ]] || say "cannot watch Secret ${secrets[0]} (${trouble:-no answer}), so changes come through the volume"
    told=1
    : >watching
    echo >&"$wake"
    # An outdated copy may hold a key that has been revoked.
    is_fetched_newest || rm -f fetched fetching
    [[ -e fetched ]] || fetched_version=''
    longest_ms=$((longest_ms < 15000 ? longest_ms * 2 : 30000)) pause_ms=$((longest_ms / 2 + RANDOM % (longest_ms / 2)))
    printf -v seconds %d.%03d $((pause_ms / 1000)) $((pause_ms % 1000))
    read -r -t "$seconds" -u "$timer"
  done
}
