// Every screen, light and dark, wide and narrow. Set SCREENSHOTS to a directory to get pictures.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import {
  act, button, field, heading, link, lookUp, nameOwner, open, openMore, openSignedIn, region, sees, seesError, seesQrCode, shorten,
} from "./browser.js";
import { goThroughProvider, openAs, startProvider } from "./provider.js";
import { ADMIN_KEY, startLinklet, startWithProvider } from "./servers.js";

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
  // What a click opens may still be on its way.
  await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const directory = process.env.SCREENSHOTS;
  for (const [colorScheme, width] of directory ? [...VIEWS, ...FURTHER_PICTURES] : VIEWS) {
    const view = `${name}-${colorScheme}-${width}`;
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    if (directory) await page.screenshot({ path: join(directory, `${view}.png`), fullPage: true, caret: "initial" });
    assert.deepEqual(await page.evaluate(faults), [], view);
  }
  await page.setViewportSize({ width: 1100, height: 800 });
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
  await button(region(page, "Look up a link"), "Edit").waitFor();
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

  await button(page, "QR codes").click();
  await inspect(page, "qr-archive");
  await button(page, "Cancel").click();
  await link(page, "Clicks").click();
  await sees(page, "None in this period");
  await inspect(page, "clicks-empty");
  await page.route("**/v1/stats?*", (route) => route.fulfill({ json: busyMonth() }));
  await button(page, "90 days").click();
  await sees(page, "Show 92 more");
  await inspect(page, "clicks");

  await page.goto(`${linklet.url}/#/links/spring`);
  await page.getByText("Show as a table").click();
  await seesQrCode(page);
  await inspect(page, "link");
  await button(page, "Actions").click();
  await inspect(page, "link-actions");
  for (const [action, name] of [["Rename", "rename"], ["Share", "share"], ["More choices", "qr-code"]]) {
    await button(page, action).click();
    await inspect(page, name);
    await button(page, "Cancel").click();
  }

  const { secret } = await linklet.api("POST", "shared-reports", { key, body: { tag: LINKS[0].tags[0] } });
  await page.goto(`${linklet.url}/#/sharing`);
  await sees(page, "Report on the tag");
  await inspect(page, "shared-reports");
  const stranger = await open(`${linklet.url}/#/shared/${secret}`);
  await sees(stranger, "Shared until");
  await inspect(stranger, "shared-report");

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
  await openMore(page, "Keys");
  await sees(page, "Newsletter");
  await inspect(page, "keys");

  await button(page, `Revoke the key of ${"operations".repeat(8)}`).click();
  await inspect(page, "key-revoke");
  await button(page, "Cancel").click();

  await button(page, "New key").click();
  await nameOwner(page, "Owner", "ada");
  await inspect(page, "key-new");
  await button(page, "Issue key").click();
  await button(page, "Done").waitFor();
  await inspect(page, "key-issued");
});

test("the screens of teams, the history, blocks and webhooks are accessible and fit a phone", async (t) => {
  const linklet = await startWithProvider(t, await startProvider(t), { WEBHOOK_NETWORKS: "127.0.0.1" });
  const asAdmin = (method, path, body) => linklet.api(method, path, { key: ADMIN_KEY, body });
  const key = await linklet.issueKey("marketing", { name: "Newsletter" });
  for (const fields of LINKS) await linklet.create(key, fields);
  await linklet.api("PATCH", "urls/spring", { key, body: { longUrl: LONG_URL, tags: null } });
  await asAdmin("PUT", `owners/marketing/members/group:${"long".repeat(20)}`, { role: "editor" });
  await asAdmin("POST", "blocks", { host: `${"long".repeat(12)}.example`, reason: "Phishing" });
  const { id } = await asAdmin("POST", "webhooks", { url: `${linklet.url}/healthz`, events: ["link.deleted"] });
  await asAdmin("POST", `webhooks/${id}/test`);

  const page = await open(`${linklet.url}/-/#/sign-in`);
  await field(page, "Key").waitFor();
  await inspect(page, "sign-in-provider");
  await goThroughProvider(page, "nobody");
  await heading(page, "You are not signed in").waitFor();
  await inspect(page, "not-signed-in");
  await link(page, "Try again").click();
  await goThroughProvider(page, "boss");
  await field(page, "Team").selectOption("marketing");
  await button(page, "Edit spring").waitFor();
  await button(page, "Select").click();
  await field(page, "Select spring").check();
  await inspect(page, "selection");

  const inspectDialog = async (opener, ready, name) => {
    await button(page, opener).click();
    await ready();
    await inspect(page, name);
    await page.getByRole("dialog").getByRole("button", { name: /^(Cancel|Close)$/ }).click();
  };
  await inspectDialog("Change", () => field(page, "Replace").fill("very").then(() => sees(page, "would change.")), "many-links");
  await link(page, "More").click();
  for (const [section, words, opener] of [
    ["Team", "Everyone in this group", "Add member"],
    ["Activity", "Link updated"],
    ["People", "Signed in ", "Hand over the links of Site Admin"],
    ["Blocks", "Phishing", "Block a host"],
    ["Webhooks", "link.deleted", "New webhook"],
  ]) {
    await link(page, section).click();
    await sees(page.getByRole("main"), words);
    await inspect(page, section.toLowerCase());
    if (opener) await inspectDialog(opener, () => {}, `${section.toLowerCase()}-dialog`);
  }
  await inspectDialog(`Deliveries to ${linklet.url}/healthz`, () => sees(page, "answered 405"), "deliveries");
});

test("the directory and erasing are accessible and fit a phone", async (t) => {
  const linklet = await startWithProvider(t, await startProvider(t));
  const page = await openAs(linklet.url, "boss");
  await link(page, "Directory").click();
  await heading(page, "No links yet").waitFor();
  await inspect(page, "directory-empty");
  for (const fields of LINKS) await linklet.create(ADMIN_KEY, { ...fields, audience: "signedIn" });
  await field(page, "Search").fill("example");
  await sees(page, "Spring sale");
  await inspect(page, "directory");

  await page.goto(`${linklet.url}/sprng`);
  await sees(page, "Spring sale");
  await inspect(page, "near-matches");
  await button(page, "Create it").click();
  await inspect(page, "near-matches-create");
  await button(page, "Cancel").click();

  await page.goto(`${linklet.url}/-/#/links/spring`);
  await seesQrCode(page);
  await inspect(page, "link-internal");
  await act(page, "Erase");
  await inspect(page, "erase");
  await page.goto(`${linklet.url}/-/pass/issue`);
  await inspect(page, "not-opened");
});

test("the screens of domains and imports are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t);
  const body = { host: `${"long".repeat(12)}.example`, otherHosts: ["www.example.de"], notFoundUrl: LONG_URL };
  await linklet.api("POST", "domains", { key: ADMIN_KEY, body });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await inspect(page, "links-with-domains");
  await link(page, "Import").click();
  const buffer = Buffer.from(`short link,url,password\nde.example/a,${LONG_URL},yes\nde.example/b,hello,\n`);
  await field(page, "File").setInputFiles({ name: "links.csv", mimeType: "text/csv", buffer });
  await page.getByText("Options").click();
  await button(page, "Preview").click();
  await button(page, "Import 1 link").waitFor();
  await page.getByText("Columns", { exact: true }).click();
  await inspect(page, "import");

  await openMore(page, "Domains");
  await sees(page, "www.example.de");
  await inspect(page, "domains");
  await button(page, "New domain").click();
  await page.getByText("Pages for visitors").click();
  await inspect(page, "domain-new");
});

test("an admin's list, a failure and a revoked key are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t);
  const key = await linklet.issueKey("operations", { admin: true, allowance: "1000/month" });
  for (const fields of LINKS) await linklet.create(ADMIN_KEY, { ...fields, redirectStatus: 301 });
  await linklet.api("PATCH", "urls/paused", { key, body: { blocked: true } });
  const page = await openSignedIn(linklet, key);
  await field(page, "Owner").selectOption("All owners");
  await page.route("**/v1/urls/paused", (route) => route.abort());
  await button(page, "Unblock paused").click();
  await button(page, "Dismiss").waitFor();
  await inspect(page, "admin-links");

  await button(page, "Dismiss").click();
  await button(page, "Delete spring").click();
  await linklet.api("PATCH", "urls/spring", { key, body: { title: "Summer sale" } });
  await button(page, "Delete link").click();
  await sees(page, "changed meanwhile");
  await inspect(page, "admin-delete");

  await linklet.revoke(key);
  await button(page, "Delete link").click();
  await field(page, "Key").waitFor();
  await inspect(page, "revoked");
});

test("the pages for visitors are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.create(ADMIN_KEY, { alias: "spring", longUrl: LONG_URL });
  await linklet.create(ADMIN_KEY, { alias: "over", longUrl: LONG_URL });
  await linklet.api("DELETE", "urls/over", { key: ADMIN_KEY });
  await linklet.create(ADMIN_KEY, { alias: "once", longUrl: LONG_URL, maxVisits: 1 });
  await linklet.create(ADMIN_KEY, { alias: "safe", longUrl: LONG_URL, password: "sesame" });
  const page = await open("about:blank");
  const paths = { preview: "spring+", unknown: "never", ended: "over", private: "once+", confirm: "once", password: "safe" };
  for (const [name, path] of Object.entries(paths)) {
    await page.goto(`${linklet.url}/${path}`);
    await inspect(page, name);
  }
  await field(page, "Password").fill("wrong");
  await button(page, "Continue").click();
  await sees(page, "is wrong");
  await inspect(page, "wrong-password");

  const logo = `data:image/png;base64,${(await page.screenshot({ clip: { x: 330, y: 200, width: 120, height: 40 } })).toString("base64")}`;
  const visitorPages = { name: "Example Bikes", logo, color: "#ffd400", abuseContact: "abuse@example.com" };
  await linklet.api("PATCH", "domains/localhost", { key: ADMIN_KEY, body: { visitorPages } });
  for (const [locale, path] of [["de", "safe"], ["ja", "once"], ["fr", "over"], ["es", "never"], ["pt", "spring+"]]) {
    await inspect(await open(`${linklet.url}/${path}`, { locale }), `branded-${locale}`);
  }
});

test("a link with rules, and its editor, are accessible and fit a phone", async (t) => {
  const linklet = await startLinklet(t, { COUNTRY_HEADER: "x-country" });
  const rules = [
    { when: { os: ["ios"], device: ["mobile", "tablet"] }, longUrl: "apps.example/ios" },
    { when: { country: ["DE", "AT"], query: { promo: true }, until: "2099-01-01T00:00:00Z" }, longUrl: LONG_URL },
  ];
  const split = [{ longUrl: "example.com/a", weight: 3 }, { longUrl: "example.com/b", weight: 1 }];
  await linklet.create(ADMIN_KEY, { alias: "app", longUrl: LONG_URL, rules, split, maxVisits: 500, password: "sesame" });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await page.goto(`${linklet.url}/#/links/app`);
  await seesQrCode(page);
  await inspect(page, "link-with-rules");
  await button(page, "Edit").click();
  await page.getByText("Campaign (UTM)").click();
  await inspect(page, "edit-access");
  await sees(page, "the split decides");
  await button(page, "Remove Rule 1").focus();
  await inspect(page, "edit-rules");
});

/** Real visits could fill only today's bar. */
function busyMonth() {
  const series = Array.from({ length: 30 }, (_, index) => ({
    start: `2031-03-${String(index + 1).padStart(2, "0")}T00:00:00+00:00`,
    clicks: index < 14 ? 0 : index * 40_000,
    botClicks: index < 14 ? 0 : 10,
  }));
  const shares = (...names) => names.map((name, place) => ({ name, clicks: Math.round(5e6 / (place + 1) ** 2) }));
  const many = (name) => Array.from({ length: 100 }, (_, index) => name(index));
  return {
    from: "2031-03-01", to: "2031-03-30", interval: "day", clicks: 13_760_000, botClicks: 160, scans: 2_400_000, visitors: 9_120_400, series,
    links: shares(...many((it) => `spring-${it}`)).map(({ name, clicks }) => ({ code: name, domain: null, shortUrl: `https://go.example/${name}`, clicks })),
    tags: shares("spring", "print", "newsletter"),
    referrers: shares("(direct)", `${"long-".repeat(12)}host.example`, "(other)", ...many((it) => `site${it}.example`)),
    devices: shares("mobile", "desktop", "tablet"),
    countries: shares("DE", "US", "JP"),
    systems: shares("ios", "android", "(other)"),
    browsers: shares("Safari", "Chrome", "Instagram"),
    sources: shares("(none)", "newsletter", "poster"), mediums: shares("(none)", "email"), campaigns: shares("(none)", "spring-".repeat(14)),
    targets: [], listsAreExact: false, referrerError: 120, clicksWithoutDetail: 0, keptFrom: null, damaged: [],
  };
}
