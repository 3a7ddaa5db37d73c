# shellcheck shell=bash
# Loads a revision, make before break, and goes back if Envoy refuses it.

# Joins the parts from $1 into "packed" and inflates the archive "next". Fails until they have all arrived.
unpack() {
  local checksum=$2 slot=$3 count=$4 fallback_at=$5 parts=("$CONFIG_DIR/__FIRST_PART__") part
  if [[ $1 == fetched ]]; then
    # It was whole when it arrived, but another may have replaced it since its head was read.
    { read -r _ && read -r _ _ part _ && [[ $part == "$checksum" ]] && cat >packed; } <fetched || return
  else
    for ((part = 1; part <= count; part++)); do parts+=("$CONFIG_DIR/$slot$part"); done
    [[ $(cat "${parts[@]}" 2>/dev/null | tee packed | sha256sum) == "$checksum "* ]] || return
  fi
  if [[ -n $fallback_at ]]; then head -c "$fallback_at" packed | gzip -dc >next; else gzip -dc <packed >next; fi
}

# Makes Envoy run the archive $1. Clusters come first, old and new together, so that no route ever names a missing
# one; then keys, which a route table may name; then route tables; then the listeners that subscribe to them. Files of
# pods precede their clusters, and outlast them.
activate() {
  local archive=$1 index_bytes=0 offset=0 line name
  local -A wanted=() offsets=() sizes=()
  refusal=
  while read -r line && [[ $line != '{"resources":[' ]]; do
    [[ $line =~ ^([a-z0-9-]+\.json)\ ([0-9a-f]+)\ ([1-9][0-9]*)$ ]] || { refusal="its index is damaged"; return 1; }
    name=${BASH_REMATCH[1]}
    wanted[$name]=${BASH_REMATCH[2]} sizes[$name]=${BASH_REMATCH[3]} offsets[$name]=$offset
    ((offset += BASH_REMATCH[3], index_bytes += ${#line} + 1))
  done <"$archive"

  install_changed 'pods-*' && install_changed "$clusters" || return
  install_changed 'secret-*' 'routes-*' && install_changed "$listeners"
  local status=$?
  [[ -f union ]] && mv union running-clusters && prune_at=0
  ((status == 0)) || return 1

  for name in "${!installed[@]}"; do
    [[ -v wanted[$name] ]] && continue
    [[ $name == pods-* ]] || rm -f "$xds/$name"
    unset "installed[$name]"
  done
  [[ -z $prune_at ]] || prune_at=$((SECONDS + prune_after_seconds))
}

# Part of activate: installs the changed files whose names match a pattern.
install_changed() {
  local name pattern at size warming=
  for pattern; do
    for name in "${!wanted[@]}"; do
      # shellcheck disable=SC2053 # It is a glob.
      [[ $name == $pattern && ${installed[$name]:-} != "${wanted[$name]}" ]] || continue
      at=$((index_bytes + ${offsets[$name]})) size=${sizes[$name]}
      if [[ $name == "$clusters" ]]; then
        extract "$at" "$size" >wanted-clusters
        grep -qF '"type":"STRICT_DNS"' wanted-clusters && count_warming
        merge_clusters wanted-clusters running-clusters >union
        install "$name" publish <union
      elif [[ $name == routes-* ]]; then
        install "$name" publish_unedited "$at" "$size"
      else
        extract "$at" "$size" >extracted
        install "$name" publish <extracted
      fi
      # shellcheck disable=SC2004 # state.sh declares the array as associative, so the key needs its $.
      installed[$name]=${wanted[$name]}
    done
  done
  confirm || return
  [[ -z $warming ]] || await_warming "$warming"
}

# Part of activate: prints $2 bytes of the archive, from byte $1.
extract() { dd if="$archive" bs=1M iflag=skip_bytes,count_bytes status=none skip="$1" count="$2"; }

# As publish, for a file of the archive that needs only its version. A route table is one long line, on which sed is slow.
publish_unedited() {
  { printf '{"version_info":"%s",' "$1@$serial" && extract $(($2 + 1)) $(($3 - 1)); } >staged && mv staged "$xds/$1"
}

# Prints the clusters of both files. Where both have a name, the first file wins.
merge_clusters() {
  echo '{"resources":['
  sed -s -e '1d;$d' -e 's/,$//' "$1" "$2" | sort -s -u -t '"' -k 4,4 | sed '$!s/$/,/'
  echo ']}'
}

prune_clusters() {
  # shellcheck disable=SC1007 # These are meant to be empty.
  prune_at= refusal=
  install "$clusters" publish <wanted-clusters
  confirm && cp wanted-clusters running-clusters || return
  local file
  for file in "$xds"/pods-*; do [[ -v installed[${file##*/}] ]] || rm -f "$file"; done
}

accept() {
  activate next || return
  mv next accepted
  loaded=$1
  say "loaded revision $1"
}

# A pod that has accepted a revision may be ahead of the fallback, so it takes that only to be rid of a key.
load() {
  local revision=$1 fallback_at=$2 fallback=$3 is_rekeyed=$4
  if accept "$revision"; then
    rejected=
  elif ! is_stopping; then
    refuse "$revision" "$refusal"
    # Envoy keeps the valid half of a file that it refuses, so go back to a whole configuration.
    { [[ -n $fallback && (-z $loaded || $is_rekeyed == 1) ]] &&
      tail -c "+$((fallback_at + 1))" packed | gzip -dc >next && accept "$fallback"; } || activate accepted
    rm -f next packed extracted
  fi
  report
}

refuse() {
  rejected=$1 reason=${2:0:300}
  reason=${reason//[\"\\]/\'} reason=${reason//[^[:print:]]/?}
  say "revision $1 was rejected: $reason"
}
