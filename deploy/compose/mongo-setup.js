// For `mongosh --nodb`. Joins MongoDB processes into a sharded cluster and makes its users. It can
// be run again at any time, and then adds any shard that is new.
//
//   CONFIG_SERVERS  name/host:port,host:port
//   SHARDS          the same for each shard, parted by spaces
//   MONGOS          host:port
//   SECRETS         the folder that secrets.sh filled

/* global connect, print, process, require, sleep */

const DATABASE = "linklet";

// The least that each service needs, by collection. Only migrations use createIndex, dropIndex and
// enableSharding.
const RIGHTS = {
  shortener: {
    links: ["find", "insert", "update", "remove", "createIndex", "dropIndex", "enableSharding"],
    stats: ["find", "insert", "update", "remove", "createIndex", "dropIndex", "enableSharding"],
    claims: ["find", "insert", "remove", "createIndex", "enableSharding"],
    keys: ["find", "insert", "update", "remove"],
    records: ["find", "insert", "update", "remove"],
    events: ["find", "insert", "update", "remove", "createIndex"],
    history: ["find", "insert", "update", "remove", "createIndex", "enableSharding"],
    clicks: ["find", "insert", "remove"],
    meta: ["find", "insert", "update"],
  },
  redirector: {
    links: ["find"],
    stats: ["find", "insert", "update"],
    clicks: ["insert"],
    meta: ["find"],
  },
};

const REPLICATION = {
  // Writes pause this long when a primary dies; the default is 10 s.
  electionTimeoutMillis: 2000,
  heartbeatIntervalMillis: 500,
  // With chaining, one stalled secondary can hang every majority write.
  chainingAllowed: false,
};

const PATIENCE_MS = 120_000;

function setting(name) {
  if (!process.env[name]) throw new Error(`${name} must be set`);
  return process.env[name].trim();
}

function secret(name) {
  return require("fs").readFileSync(`${setting("SECRETS")}/${name}`, "utf8").trim();
}

function replicaSet(address) {
  const [name, hosts] = address.split("/");
  return { name, address, hosts: hosts.split(",") };
}

/** Repeats `step` while servers start and elect. */
function insist(what, step) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      // mongosh does not wait for a call that is returned directly, so its error would escape.
      const result = step();
      return result;
    } catch (error) {
      if (Date.now() > deadline) throw new Error(`cannot ${what}: ${error.message}`);
      sleep(250);
    }
  }
}

function signIn(user, password, hosts, options) {
  const url = `mongodb://${user}:${password}@${hosts}/admin?serverSelectionTimeoutMS=3000&${options}`;
  return connect(url);
}

/** As members sign in to each other. That works before any user exists, and from another host. */
function asMember(hosts, options) {
  return signIn("__system", secret("keyfile"), hosts, `authSource=local&${options}`);
}

function initiate({ name, hosts }) {
  insist(`initiate ${name}`, () => {
    const first = asMember(hosts[0], "directConnection=true");
    if (first.runCommand({ hello: 1 }).setName) return;
    const members = hosts.map((host, _id) => ({ _id, host }));
    first.runCommand({ replSetInitiate: { _id: name, members, settings: REPLICATION } });
    print(`Initiated ${name}`);
  });
}

function putUser(db, name, roles) {
  const verb = db.getUser(name) ? "updateUser" : "createUser";
  db.runCommand({ [verb]: name, pwd: secret(`mongo-${name}`), roles });
}

function putRole(db, name, rights) {
  const privileges = Object.entries(rights).map(([collection, actions]) => ({
    resource: { db: DATABASE, collection },
    actions,
  }));
  const verb = db.getRole(name) ? "updateRole" : "createRole";
  db.runCommand({ [verb]: name, privileges, roles: [] });
}

const config = replicaSet(setting("CONFIG_SERVERS"));
const shards = setting("SHARDS").split(/\s+/).map(replicaSet);

for (const set of [config, ...shards]) initiate(set);

// A cluster's users live on its config servers.
insist("make the root user", () =>
  putUser(asMember(config.hosts.join(), `replicaSet=${config.name}`), "root", ["root"]),
);
const cluster = insist("reach mongos", () =>
  signIn("root", secret("mongo-root"), setting("MONGOS"), "authSource=admin"),
);

for (const { name, address } of shards) {
  insist(`add ${name}`, () => {
    if (cluster.runCommand({ listShards: 1 }).shards.some((shard) => shard._id === name)) return;
    cluster.runCommand({ addShard: address });
    print(`Added ${name}`);
  });
}

for (const [service, rights] of Object.entries(RIGHTS)) {
  insist(`make the user ${service}`, () => {
    const db = cluster.getSiblingDB(DATABASE);
    putRole(db, service, rights);
    putUser(db, service, [service]);
  });
}
print("MongoDB is ready");
