// The servers that a test talks to, all on loopback: Linklet, a site to link to, and a proxy.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const ADMIN_KEY = "an-admin-key-for-browser-tests";

const BINARY = resolve(process.env.LINKLET_BINARY ?? join(import.meta.dirname, "../target/debug/linklet"));

/** Starts Linklet on an empty store. Settings are named without `LINKLET_`. */
export async function startLinklet(t, settings = {}, binary = BINARY) {
  const directory = await mkdtemp(join(tmpdir(), "linklet-browser-"));
  const all = { LISTEN: "127.0.0.1:0", STORE_URL: `sqlite:${directory}/links.db`, ADMIN_KEY, LOG_LEVEL: "error", SEARCH_TIME: "30s", ...settings };
  const env = Object.fromEntries(Object.entries(all).filter(([, value]) => value).map(([name, value]) => [`LINKLET_${name}`, value]));
  const child = spawn(resolve(binary), [], { env, cwd: directory, stdio: ["ignore", "pipe", "inherit"] });
  await once(child, "spawn");
  const ended = once(child, "exit");
  t.after(async () => {
    child.kill("SIGKILL");
    await ended;
    await rm(directory, { recursive: true });
  });

  const url = await new Promise((found, failed) => {
    createInterface(child.stdout).on("line", (line) => {
      const match = /^Listening\s+(http:\S+?)\/?$/.exec(line.trim());
      if (match) found(match[1]);
    });
    ended.then(() => failed(new Error("Linklet ended before it listened")));
  });

  return { ...clientOf(url), directory };
}

/** With sign-in through `provider`, which must know the address beforehand. */
export async function startWithProvider(t, provider, settings) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), "close");
  provider.register(`http://${address}`);
  return startLinklet(t, { LISTEN: address, PUBLIC_URL: `http://${address}`, ...provider.settings, ...settings });
}

/** With a key for the owner `ada`, and these links of hers. */
export async function startWithLinks(t, ...links) {
  const linklet = await startLinklet(t);
  const key = await linklet.issueKey("ada");
  const items = links.map((fields) => ({ longUrl: "example.com/page", ...fields }));
  if (items.length) await linklet.api("POST", "bulk", { key, body: { items } });
  return { linklet, key };
}

export function clientOf(url) {
  async function api(method, path, { key, body } = {}) {
    const headers = key ? { authorization: `Bearer ${key}` } : {};
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  return {
    url,
    api,
    issueKey: async (owner, more) => (await api("POST", "keys", { key: ADMIN_KEY, body: { owner, ...more } })).key,
    revoke: async (key) => api("DELETE", `keys/${(await api("GET", "me", { key })).key.id}`, { key: ADMIN_KEY }),
    create: (key, body) => api("POST", "urls", { key, body }),
    /** The status of a visit, whose redirect is not followed. */
    async visit(code, headers) {
      const response = await fetch(`${url}/${encodeURIComponent(code)}`, { redirect: "manual", headers });
      await response.arrayBuffer();
      return response.status;
    },
  };
}

/** A site whose every page is headed by its own path and query. */
export const startSite = (t) =>
  listen(t, (incoming, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<title>Site</title><link rel="icon" href="data:,"><h1>${incoming.url.replaceAll("&", "&amp;")}</h1>`);
  });

/** Linklet below `prefix` of a proxy that serves nothing else, so that a stray path fails. */
export async function startBehindProxy(t, prefix) {
  const proxy = await listen(t, (incoming, response) => {
    const { method, headers, url } = incoming;
    if (!url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const outgoing = request(linklet.url + url, { method, headers }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(outgoing).on("error", () => response.destroy());
  });
  const linklet = await startLinklet(t, { PUBLIC_URL: proxy + prefix, ANONYMOUS: "true" });
  return { ...linklet, url: proxy + prefix };
}

export function findBrowser(variable, names) {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const candidates = names.flatMap((name) => directories.map((directory) => join(directory, name)));
  const path = process.env[variable] || candidates.find((candidate) => existsSync(candidate));
  assert.ok(path, `Install ${names[0]}, or set ${variable} to its path`);
  return path;
}

export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
