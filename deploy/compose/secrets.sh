#!/usr/bin/env bash
# Usage: secrets.sh VOLUMES KEYS
#
# Makes the secrets that VOLUMES/all lacks, writes each container's share of them to its folder
# beside that, and copies what a person needs to KEYS. It prints none of them.
set -euo pipefail
umask 077
volumes=$1 keys=$2
: "${MONGOS:?must be host:port}" "${REDIS:?must be host:port}"

# The users of the images.
mongo=999 redis=999 linklet=65532 grafana=472

# Usage: put FILE OWNER TEXT. A reader sees the old file or the new one, never a part.
put() {
  printf '%s\n' "$3" >"$1.new"
  if ((EUID == 0)); then chown "$2" "$1.new"; fi
  sync "$1.new"
  mv -f "$1.new" "$1"
}

declare -A secret
for name in keyfile mongo-root mongo-shortener mongo-redirector redis admin-key grafana; do
  file=$volumes/all/$name
  [[ -s $file ]] || put "$file" $mongo "$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
  secret[$name]=$(<"$file")
done

urls() {
  echo "store_url = \"mongodb://$1:${secret[mongo-$1]}@$MONGOS/linklet\""
  echo "cache_url = \"redis://:${secret[redis]}@$REDIS\""
}

put "$volumes/mongo/keyfile" $mongo "${secret[keyfile]}"
put "$volumes/redis/password" $redis "${secret[redis]}"
put "$volumes/redis/redis.conf" $redis "requirepass ${secret[redis]}"
put "$volumes/grafana/password" $grafana "${secret[grafana]}"
put "$volumes/redirector/linklet.toml" $linklet "$(urls redirector)"
put "$volumes/shortener/linklet.toml" $linklet "$(urls shortener)
admin_key = \"${secret[admin-key]}\""

# The folder is part of the checkout, so its owner is whoever ran Compose.
person=$(stat -c %u:%g "$keys")
put "$keys/admin-key" "$person" "${secret[admin-key]}"
put "$keys/grafana-password" "$person" "${secret[grafana]}"
echo "The admin key is in deploy/compose/keys/admin-key"
