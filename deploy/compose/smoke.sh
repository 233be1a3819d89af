#!/usr/bin/env bash
# Usage: smoke.sh URL ADMIN_KEY_FILE
#
# Tries a running Linklet from outside: the page, a key, and a link's whole life. It deletes what
# it makes. Needs curl and jq.
set -euo pipefail
url=$1 admin=$(<"$2") run=smoke-$RANDOM$RANDOM

# Usage: api KEY METHOD PATH [curl's arguments]
api() {
  curl -sS --fail --max-time 10 -H @<(echo "Authorization: Bearer $1") -X "$2" "$url$3" "${@:4}"
}

# Usage: expect TEXT COMMAND...
expect() {
  local got deadline=$((SECONDS + 20))
  until got=$("${@:2}" 2>&1) && [[ $got == "$1" ]]; do
    ((SECONDS < deadline)) || { echo "smoke: ${*:2} gave '$got', not '$1'" >&2 && exit 1; }
    sleep 0.2
  done
}

# As a browser, since curl's own visits count as a bot's. The redirect is not followed.
visit() {
  curl -sS --max-time 10 -o /dev/null -w '%{http_code}%{redirect_url}' \
    -A 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0' "$url/$1"
}
create() {
  api "$key" POST /v1/urls -H "Idempotency-Key: $run" \
    -d '{"longUrl": "https://example.com/one", "expiresIn": "1h", "reuse": true}' | jq -r .code
}
is_counted() { api "$key" GET "/v1/urls/$code/stats" | jq '.clicks > 0'; }
listed() { api "$key" GET /v1/urls | jq -r '.items[].code'; }

expect 200 visit -/status
expect 200 visit ""
issued=$(api "$admin" POST /v1/keys -d "{\"owner\": \"$run\", \"allowance\": \"10/month\"}")
key=$(jq -r .key <<<"$issued")
code=$(create)
expect "$code" create
expect "$code" listed
expect 302https://example.com/one visit "$code"
expect true is_counted
api "$key" PATCH "/v1/urls/$code" -d '{"longUrl": "https://example.com/two", "expiresIn": "2h"}' >/dev/null
expect 302https://example.com/two visit "$code"
api "$key" DELETE "/v1/urls/$code"
expect 410 visit "$code"
expect 404 visit "$run"
api "$admin" DELETE "/v1/keys/$(jq -r .id <<<"$issued")"
echo "smoke: $url works"
