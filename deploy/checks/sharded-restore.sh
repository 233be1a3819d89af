# shellcheck shell=bash disable=SC2154
# The last part of compose.sh, which sources it while its cluster runs. Backs the sharded store up,
# changes it and restores it, with the commands that docs/operations.md gives.

site=http://localhost:${port[gateway]}
MONGO="mongodb://root:$(<"$work/volumes/secrets/mongo-root")@127.0.0.1:${port[mongos]}/?authSource=admin"
export MONGO
mkdir "$work/backups"

# Usage: follow_manual HEADING NUMBER. Runs that section's first, second or third block of shell.
follow_manual() {
  local commands
  commands=$(awk -v heading="### $1" -v wanted="$2" '
    /^```/ { fenced = !fenced; if (fenced && in_section) block++; next }
    !fenced && /^#/ { in_section = ($0 == heading) }
    fenced && in_section && block == wanted' "$checkout/docs/operations.md")
  [[ $commands ]] || fail "docs/operations.md has no block $2 under $1"
  env -C "$work/backups" HOME="$work" bash -ec "$commands" >"$work/manual.out" 2>&1 ||
    fail "block $2 under $1 failed: $(<"$work/manual.out")"
}

on_store() { linklet --config "$work/volumes/shortener-secrets/linklet.toml" "$@"; }
by_api() { LINKLET_SERVER=$site LINKLET_KEY=$(<"$work/first-key") linklet "$@" >/dev/null; }
leads_to() { [[ $(curl -s --max-time 5 -o /dev/null -w '%{redirect_url}' "$site/$1") == "$2" ]]; }

cat >"$work/layout.js" <<'END'
const [store, config] = [db.getSiblingDB("linklet"), db.getSiblingDB("config")];
const layout = { balancer: sh.getBalancerState() };
for (const { name, options } of store.getCollectionInfos()) {
  const collection = store.getCollection(name);
  const parts = collection.aggregate([{ $collStats: { count: {} } }]).toArray();
  layout[name] = {
    options,
    documents: collection.countDocuments(),
    indexes: Object.fromEntries(collection.getIndexes().map((index) => [index.name, JSON.stringify(index)])),
    shardKey: config.collections.findOne({ _id: `linklet.${name}` })?.key,
    shardsUsed: parts.filter(({ count }) => count > 0).length,
  };
}
print(JSON.stringify(layout));
END

# Usage: describe_store NAME
describe_store() {
  on_store export --format jsonl | tail -n +2 | sort >"$work/$1.jsonl"
  # A collection with few documents may have them on one shard before, and on two after.
  HOME=$work mongosh "$MONGO" --quiet --file "$work/layout.js" |
    jq -S 'del(.stats.shardsUsed, .claims.shardsUsed)' >"$work/$1.json"
}

{
  echo url,alias,tags,clicks
  for n in {1..300}; do echo "https://example.com/$n,link$n,print,$n"; done
} >"$work/links.csv"
on_store import "$work/links.csv" --owner marketing >/dev/null
on_store keys create --owner marketing >/dev/null
# Clicks on their way would change the store between the export and the dump.
down KILL redirector shortener
describe_store before
holds "the store has links on both shards, statistics, claims and keys" "$work/before.json" \
  '.links.shardsUsed == 2 and all(.links, .stats, .claims, .keys; .documents > 0)'
follow_manual MongoDB 1
BACKUP=$(echo "$work"/backups/*.archive)
export BACKUP

up shortener
up redirector
await shortener by_api list
await gateway leads_to link1 https://example.com/1
by_api edit link1 --url https://example.com/edited
by_api delete link2
by_api shorten https://example.com/later --alias later
await gateway leads_to link1 https://example.com/edited
await gateway answers 410 "$site/link2"
await gateway leads_to later https://example.com/later

down KILL gateway shortener redirector
follow_manual MongoDB 2
follow_manual MongoDB 3
grep -q hashed "$work/manual.out" || fail "the manual's look at the restored store shows no shard key"
describe_store after
diff "$work"/{before,after}.jsonl || fail "the export differs after the restore"
diff "$work"/{before,after}.json || fail "indexes, sharding or the balancer differ after the restore"

try_it
leads_to link1 https://example.com/1 || fail "an edit has outlived the restore"
leads_to link2 https://example.com/2 || fail "a delete has outlived the restore"
answers 404 "$site/later" || fail "a later link has outlived the restore"
passed "the manual's backup and restore bring back the export, the indexes and the shard keys"
