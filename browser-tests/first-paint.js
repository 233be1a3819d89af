// Measures how soon the page shows on a slow connection: node browser-tests/first-paint.js [BINARY…]
// It is a benchmark and no test. Several binaries take turns, so that their figures can be compared.

import { chromium } from "playwright-core";
import { findBrowser, startLinklet } from "./servers.js";

const ROUNDS = 7;
/** Lighthouse's "slow 4G": 1.6 Mbit/s, and 150 ms for each round trip. */
const SLOW = { offline: false, latency: 150, downloadThroughput: 1_600_000 / 8, uploadThroughput: 750_000 / 8 };

const cleanUps = [];
const browser = await chromium.launch({ executablePath: findBrowser("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]) });
try {
  const binaries = process.argv.length > 2 ? process.argv.slice(2) : [undefined];
  const servers = await Promise.all(binaries.map((binary) => startLinklet({ after: (step) => cleanUps.push(step) }, {}, binary)));
  const results = servers.map(() => ({ first: [], again: [] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [place, { url }] of servers.entries()) {
      const context = await browser.newContext();
      for (const visit of ["first", "again"]) results[place][visit].push(await measure(context, url));
      await context.close();
    }
  }
  for (const [place, visits] of results.entries()) {
    console.log(binaries[place] ?? "linklet");
    console.table({ "first visit": medians(visits.first), "second visit": medians(visits.again) });
  }
} finally {
  await browser.close();
  for (const step of cleanUps) await step();
}

async function measure(context, url) {
  const page = await context.newPage();
  await (await context.newCDPSession(page)).send("Network.emulateNetworkConditions", SLOW);
  await page.goto(url, { waitUntil: "commit" });
  const isReady = () => document.querySelector("[name=longUrl]") && performance.getEntriesByName("first-contentful-paint").length && performance.now();
  const ready = await (await page.waitForFunction(isReady)).jsonValue();
  const figures = await page.evaluate(() => {
    const files = performance.getEntriesByType("resource");
    return {
      "first paint, ms": performance.getEntriesByName("first-contentful-paint")[0].startTime,
      modules: files.filter(({ name }) => name.endsWith(".js")).length,
      kB: files.reduce((sum, file) => sum + file.transferSize, 0) / 1000,
    };
  });
  await page.close();
  return { ...figures, "ready to type, ms": ready };
}

function medians(rounds) {
  const median = (name) => Math.round(rounds.map((it) => it[name]).sort((a, b) => a - b)[rounds.length >> 1]);
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, median(name)]));
}
