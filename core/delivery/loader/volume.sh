# shellcheck shell=bash
# Notices a new revision, in the configuration volume or in the copy that was fetched.

# Whether the fetched copy is at least as new as the volume, and leaves its head in $head. Each write of the Secret
# names the version that it follows.
is_fetched_newest() {
  local version='' follows=''
  { { read -r version && read -r head; } <fetched; read -r follows <"$CONFIG_DIR/__FOLLOWS_FILE__"; } 2>/dev/null
  [[ $follows =~ $is_version ]] || follows=0
  [[ $version =~ $is_version ]] && ((version > follows))
}

poll() {
  local head='' from=fetched is_watching=''
  [[ -s watching ]] && is_watching=1
  [[ $is_watching == "$watching" ]] || { watching=$is_watching && report; }
  is_fetched_newest || { from=volume head='' && read -r head <"$CONFIG_DIR/__HEAD_FILE__"; } 2>/dev/null
  [[ $head == "$seen_head" ]] && return
  if [[ $head =~ ^__FORMAT_VERSION__\ ([0-9a-f]+)\ ([0-9a-f]{64})\ ([ab])\ ([0-9])(\ ([1-9][0-9]*)\ ([0-9a-f]+)\ ([01]))?$ ]]; then
    local fields=("${BASH_REMATCH[@]:1}")
    # Checking the parts forks, so an incomplete volume is checked only when it changes, and once a second.
    [[ $head == "$incomplete_head" && $checked_at == "$SECONDS" ]] && return
    checked_at=$SECONDS
    if unpack "$from" "${fields[@]:1:3}" "${fields[5]}"; then
      seen_head=$head incomplete_head=
      load "${fields[0]}" "${fields[@]:5}"
    elif [[ $head != "$incomplete_head" ]]; then
      incomplete_head=$head
      say "waiting for the parts of revision ${fields[0]}"
    fi
  else
    seen_head=$head
    say "waiting: the configuration's head is missing or not in format __FORMAT_VERSION__"
  fi
}

# Waits until the volume may have changed. Waking often is most of what an idle pod would cost, so tail waits on
# inotify instead: the kubelet deletes the old files as soon as it has switched to new ones, and tail says so.
await_change() {
  local head=$CONFIG_DIR/__HEAD_FILE__
  [[ -e /proc/$watcher/fd ]] || watcher=
  if [[ ! $head -ef $watched && -e $head ]]; then
    kill "$watcher" 2>/dev/null
    watched=$(readlink -f "$head") checked_at=
    tail --follow=name --lines=0 --sleep-interval=0.05 "$watched" >&"$wake" 2>&1 &
    watcher=$!
    disown
  elif [[ -n $heard ]]; then
    # Envoy's threads block while the log's pipe is full.
    heard=
    pause 0.01
  elif [[ -L $CONFIG_DIR/..data && -n $watcher ]]; then
    pause 0.25
  else
    pause 0.1
  fi
}
