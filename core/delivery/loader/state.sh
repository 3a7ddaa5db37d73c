# shellcheck shell=bash
# The constants and variables that all parts share, and the address to listen on.

readonly xds=__XDS_DIRECTORY__ clusters=__CLUSTERS_FILE__ listeners=__LISTENERS_FILE__
readonly status_table=__STATUS_TABLE_FILE__ prune_after_seconds=5 confirm_seconds=60 idle_seconds=3
readonly warm_seconds=2 loader=$BASHPID is_version='^[1-9][0-9]{0,17}$'
declare -A installed=() versions=()
# shellcheck disable=SC1007 # These are meant to be empty.
serial=0 seen_head= incomplete_head= loaded= rejected= reason= refusal= log_line= prune_at= started= terminated_at=
# shellcheck disable=SC1007 # These are meant to be empty.
metrics_route= checked_at= heard= watched= watcher= watchdog= closing= fetcher= watching=
[[ ${METRICS:-} == true ]] && metrics_route=',__METRICS_ROUTE__'

say() { printf 'loader: %s\n' "$*" >&2; }

# Whether the delay after SIGTERM is over. Until then requests arrive, so changes are still loaded. A pod that has
# loaded nothing gets none. SECONDS is whole, so the delay is rounded up.
is_stopping() {
  [[ -n $terminated_at ]] || return
  [[ -z $loaded ]] || ((DRAIN_DELAY_SECONDS == 0 || SECONDS > terminated_at + DRAIN_DELAY_SECONDS))
}

bind='"address":"0.0.0.0"'
if [[ -n ${BIND_ADDRESS:-} ]]; then
  bind="\"address\":\"$BIND_ADDRESS\""
elif grep -Eqs '^[0-9a-f]{32} \w+ \w+ 00 ' /proc/net/if_inet6; then
  bind='"address":"::","ipv4_compat":true'
fi
readonly rebind="s/\"address\":\"0\.0\.0\.0\"/$bind/g"

# Backends that are reached in the same zone first have every zone at priority 1.
prefer_zone=
[[ ${ZONE:-} =~ ^[A-Za-z0-9_.-]+$ ]] && prefer_zone="s/\(\"zone\":\"${ZONE//./[.]}\"},\"priority\":\)1/\10/g"
