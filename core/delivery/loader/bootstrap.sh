# shellcheck shell=bash
# Fits Envoy's bootstrap to the pod's ports, address and memory.

# Prints the bootstrap for this pod.
bootstrap() {
  local json='__BOOTSTRAP__' on_status_port=',__ON_STATUS_PORT__'
  if [[ ${STATUS_PORT:-__STATUS_PORT__} != __STATUS_PORT__ || -n ${ISTIO_SIDECAR:-} ]] ||
    { : <>"/dev/tcp/${BIND_ADDRESS:-127.0.0.1}/__STATUS_PORT__"; } 2>/dev/null; then
    say "port __STATUS_PORT__ is left to others, so the status port is __PRIVATE_STATUS_PORT__"
    json=${json/"$on_status_port"/}
  fi
  # The rest is for sockets, this script and its files. Below the floor, an idle Envoy would refuse requests.
  local memory=${MEMORY_BYTES:-$(($(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo) * 1024))}
  # shellcheck disable=SC2017 # Dividing first loses a few bytes at most.
  local heap=$((memory / 10 * 9 - (8 << 20))) floor=$((32 << 20))
  printf %s "$json" | sed -e "$rebind" -e "s/\(max_heap_size_bytes\":\)[0-9]*/\1$((heap > floor ? heap : floor))/"
}

can_watch() { [[ -n ${SECRETS:-} && ${KUBERNETES_SERVICE_HOST:-} =~ ^[A-Za-z0-9.:-]+$ && -s $ACCOUNT_DIR/ca.crt ]]; }

# Prints what the bootstrap needs more for the way to the API server.
api_bootstrap() {
  can_watch || { echo '{}' && return; }
  local json='__API_BY_ADDRESS__'
  [[ $KUBERNETES_SERVICE_HOST =~ :|^[0-9.]+$ ]] || json='__API_BY_NAME__'
  json=${json//@host/$KUBERNETES_SERVICE_HOST} json=${json//@port/${KUBERNETES_SERVICE_PORT:-443}}
  json=${json//@account/$ACCOUNT_DIR}
  echo "${json//@loopback/${BIND_ADDRESS:-127.0.0.1}}"
}
