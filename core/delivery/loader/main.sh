#!/usr/bin/env bash
# Runs Envoy, and feeds it each revision that appears in the proxy's Secret. It needs only bash, coreutils, grep,
# sed and gzip. Kubernetes rewrites `$$` and `$(NAME)` in a command, so no part uses either.
#
# `npm run build:loader` puts each part in place of its `source` line, and script.ts fills each `__NAME__`. A file's
# header, up to its first empty line, and directives for the linter are left out. All else, comments too, is in the pod
# template, so changing it rolls every proxy.
# shellcheck source-path=SCRIPTDIR

set -u -o pipefail
export LC_ALL=C
umask 077
cd "$WORK_DIR" || exit 1

source ./state.sh

source ./log.sh

source ./xds.sh

source ./revision.sh

source ./volume.sh

source ./secret.sh

source ./watchdog.sh

source ./bootstrap.sh

follow_volume() {
  poll
  [[ -n $prune_at ]] && ((SECONDS >= prune_at)) && prune_clusters
  await_change
}

source ./drain.sh

# A restarted container finds its predecessor's files. It keeps "fetched", which may be newer than the volume.
rm -rf "$xds" union watching log wake timer && mkdir "$xds" && mkfifo log wake timer || exit 1
printf %s '__EMPTY_FILE__' | tee empty >running-clusters
printf %s '__EMPTY_ARCHIVE__' >accepted
publish "$clusters" <empty && publish "$listeners" <empty && report || exit 1
bootstrap >bootstrap.json
api_bootstrap >api.json

trap 'terminated_at=${terminated_at:-$SECONDS}' TERM INT
trap 'exit 1' USR1
trap : PIPE
# The sign-in filter would log each request that it refuses, with the client's text and cookies.
envoy --config-path bootstrap.json --config-yaml "$(<api.json)" \
  --disable-hot-restart --concurrency "${WORKERS:-2}" --drain-strategy immediate \
  --file-flush-interval-msec 1000 --reject-unknown-dynamic-fields --component-log-level oauth2:critical \
  --log-level warn --log-format '[envoy][%Y-%m-%dT%T.%e][%l] %v' 2>log &
envoy=$!
if can_watch; then
  watch_secret &
  fetcher=$!
  disown
fi
watch_for_stalls &
watchdog=$!
disown
trap 'kill "$envoy" "$watchdog" "$watcher" "$fetcher" 2>/dev/null' EXIT
exec {log}<log {wake}<>wake

until [[ -n $terminated_at ]] || ask __VERSIONS_PATH__; do pause 0.025; done
started=1
while [[ -z $terminated_at ]]; do follow_volume; done
drain
kill "$envoy"
cat <&"$log" >/dev/null
wait "$envoy"
say "stopped"
