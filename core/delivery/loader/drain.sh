# shellcheck shell=bash
# Lets open requests finish after SIGTERM.

# Whether $answer counts any of $1 (cx or rq), other than the loader's own.
counts() {
  printf %s "$answer" | grep -Ev '^\w+\.(admin|_admin|_api|_status)\.' | grep -E "$1_active: [1-9]" >/dev/null
}

# The pod stays ready through the delay, because nodes send to a stopping pod only while it is.
# Removing the listeners makes Envoy refuse new connections and close each open one after its next response. One that
# stays idle gets no response, so it does not hold up the exit for long.
drain() {
  local deadline=$((terminated_at + DRAIN_DEADLINE_SECONDS))
  say "draining"
  [[ ${DRAIN_UNREADY:-} == true ]] && closing=1 && report
  until is_stopping; do follow_volume; done
  closing=1
  report
  install "$listeners" publish <empty
  local busy_at=$SECONDS
  while ((SECONDS < deadline && SECONDS <= busy_at + idle_seconds)); do
    pause 0.1
    if ! ask __CONNECTIONS_PATH__ || counts rq; then busy_at=$SECONDS; else counts cx || break; fi
  done
}
