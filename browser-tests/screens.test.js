// Every screen, light and dark, wide and narrow. Set SCREENSHOTS to a directory to get pictures.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import {
  button, field, heading, link, lookUp, open, openSignedIn, region, sees, seesError, seesQrCode, shorten,
} from "./browser.js";
import { ADMIN_KEY, startLinklet } from "./servers.js";

const LONG_URL = `https://example.com/${"a-very-long-path/".repeat(12)}?utm_source=newsletter`;
const LINKS = [
  { alias: "w".repeat(64), longUrl: LONG_URL, title: "Unbroken".repeat(20), tags: ["x".repeat(64), "שלום"] },
  { alias: "paused", longUrl: "example.com/careers" },
  { alias: "spring", longUrl: "example.com/spring", title: "Spring sale", tags: ["print", "shop"], expiresIn: "30d" },
];

/** Colours depend on the scheme alone and layout on the width alone, so two views cover both. */
const VIEWS = [["light", 1100], ["dark", 360]];
const FURTHER_PICTURES = [["dark", 1100], ["light", 360]];

async function inspect(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const directory = process.env.SCREENSHOTS;
  for (const [colorScheme, width] of directory ? [...VIEWS, ...FURTHER_PICTURES] : VIEWS) {
    const view = `${name}-${colorScheme}-${width}`;
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    if (directory) await page.screenshot({ path: join(directory, `${view}.png`), fullPage: true, caret: "initial" });
    assert.deepEqual(await page.evaluate(faults), [], view);
  }
}

/** Runs in the page. */
async function faults() {
  const rules = { "target-size": { enabled: true } };
  const { violations } = await window.axe.run({ rules, preload: false, resultTypes: ["violations"] });
  const overflowing = [...document.querySelectorAll("html, dialog")].filter((box) => box.scrollWidth > box.clientWidth);
  return [
    ...violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    ...overflowing.map((box) => `${box.localName} scrolls sideways`),
  ];
}

test("the screens without a key are accessible and fit a phone", async (t) => {
  const page = await open((await startLinklet(t)).url);
  await field(page, "Long URL").waitFor();
  await inspect(page, "home");

  await page.getByText("Options").click();
  await field(page, "Long URL").fill("hello");
  await page.keyboard.press("Enter");
  await seesError(page, "Long URL", /not a URL/);
  await inspect(page, "options");

  await lookUp(page, await shorten(page, LONG_URL));
  await button(region(page, "Look up a link"), "Delete").waitFor();
  await seesQrCode(page);
  await inspect(page, "result");

  await link(page, "Sign in").click();
  await field(page, "Key").waitFor();
  await inspect(page, "sign-in");

  await page.goto(`${(await startLinklet(t, { ANONYMOUS: "false" })).url}/#/nowhere`);
  await heading(page, "No such page").waitFor();
  await inspect(page, "no-such-page");
  await link(page, "Back to the start").click();
  await sees(page, "You need a key");
  await inspect(page, "key-required");
});

test("the screens of links are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t);
  const key = await linklet.issueKey("marketing");
  const page = await openSignedIn(linklet, key);
  await heading(page, "No links yet").waitFor();
  await inspect(page, "links-empty");

  for (const fields of LINKS) await linklet.create(key, fields);
  await linklet.api("PATCH", "urls/paused", { key, body: { disabled: true } });
  await field(page, "Search").fill("example");
  await button(page, "Edit spring").waitFor();
  await inspect(page, "links");

  for (const action of ["Edit", "Delete"]) {
    await button(page, `${action} spring`).click();
    await inspect(page, action.toLowerCase());
    await button(page, "Cancel").click();
  }

  await page.route("**/spring/stats?*", (route) => route.fulfill({ json: busyMonth() }));
  await page.goto(`${linklet.url}/#/links/spring`);
  await page.getByText("Show as a table").click();
  await seesQrCode(page);
  await inspect(page, "link");

  await page.route("**/stats?*", (route) => route.abort());
  await page.goto(`${linklet.url}/#/links/${LINKS[0].alias}`);
  await button(page, "Try again").waitFor();
  await inspect(page, "link-failed");
});

test("the screens of keys are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.issueKey("marketing", { name: "Newsletter", rateLimit: "100/s", allowance: "1000/month" });
  await linklet.issueKey("operations".repeat(8), { admin: true });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await link(page, "Keys").click();
  await sees(page, "Newsletter");
  await inspect(page, "keys");

  await button(page, "New key").click();
  await field(page, "Owner").fill("ada");
  await inspect(page, "key-new");
  await button(page, "Issue key").click();
  await button(page, "Done").waitFor();
  await inspect(page, "key-issued");
});

test("the pages for visitors are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.create(ADMIN_KEY, { alias: "spring", longUrl: LONG_URL });
  await linklet.create(ADMIN_KEY, { alias: "over", longUrl: LONG_URL });
  await linklet.api("DELETE", "urls/over", { key: ADMIN_KEY });
  const page = await open("about:blank");
  for (const [name, path] of [["preview", "spring+"], ["unknown", "never"], ["ended", "over"]]) {
    await page.goto(`${linklet.url}/${path}`);
    await inspect(page, name);
  }
});

/** Real visits could fill only today's bar. */
function busyMonth() {
  const days = Array.from({ length: 30 }, (_, index) => ({
    date: `2031-03-${String(index + 1).padStart(2, "0")}`,
    clicks: index < 24 ? 0 : index * 40,
    botClicks: index < 24 ? 0 : 10,
  }));
  const shares = (...names) => names.map((name, place) => ({ name, clicks: 3000 >> place }));
  return {
    clicks: 6360,
    botClicks: 60,
    days,
    referrers: shares("(direct)", `${"long-".repeat(12)}host.example`, "(other)"),
    devices: shares("mobile", "desktop", "tablet"),
    countries: shares("DE", "US", "JP"),
  };
}
