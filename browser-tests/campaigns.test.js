// Sharing a report, sorting by clicks, and links for print.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, comeBack, downloaded, eventually, field, heading, hold, link, loseAnswer, open, openMore, openSignedIn, openTab,
  PHONE_SCREEN, region, rows, sees, seesAlert, seesError, seesQrCode, signIn,
} from "./browser.js";
import { ADMIN_KEY, listen, startLinklet, startSite, startWithLinks } from "./servers.js";

const BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
const top = (page, name) => region(page, name).locator("li > :not(.percent)").allInnerTexts();

async function visit({ linklet, key }, ...paths) {
  const clicks = async () => (await linklet.api("GET", "stats", { key })).clicks;
  const before = await clicks();
  for (const path of paths) await fetch(`${linklet.url}/${path}`, { redirect: "manual", headers: { "user-agent": BROWSER } });
  await eventually(clicks, before + paths.length);
}

test("a tag's report is shared with a stranger, who sees nothing else and loses it when it is revoked", async (t) => {
  const made = await startWithLinks(t, { alias: "spring", tags: ["print"] }, { alias: "other" });
  await visit(made, "spring?qr&utm_source=<b>poster", "spring", "other");
  const page = await openSignedIn(made.linklet, made.key, PHONE_SCREEN);
  await link(page, "Clicks").click();
  await button(page, "Workbook").waitFor();
  assert.equal(await button(page, "Share").count(), 0);
  await button(page, "Filters").click();
  await field(page, "Tag").fill("print");
  await button(page, "Share").click();
  const slow = await hold(page, "POST", "**/v1/shared-reports");
  await button(page, "Make the address").dblclick();
  await slow.pass();
  const { hash } = new URL(await page.locator(".secret").innerText());
  await button(page, "Done").click();

  const stranger = await open(`${made.linklet.url}/-/${hash}`, PHONE_SCREEN);
  await heading(stranger, "Clicks of the tag print").waitFor();
  assert.deepEqual(await stranger.locator(".totals dt + dd").allInnerTexts(), ["2", "1", "1", "0"]);
  assert.deepEqual((await top(stranger, "Sources")).toSorted(), ["1", "1", "<b>poster", "None"]);
  assert.equal(await stranger.getByRole("main").getByRole("link").count(), 0);
  await button(stranger, "7 days").click();
  await stranger.getByRole("img", { name: "Bar chart of 2 clicks in the last 7 days" }).waitFor();
  assert.match((await downloaded(stranger, button(stranger, "Workbook"))).name, /^print-[\d-]+to-[\d-]+\.xlsx$/);

  await page.goto(`${made.linklet.url}/#/sharing`);
  await button(page, "Revoke the report on the tag print").click();
  await button(page, "Revoke").click();
  await heading(page, "No report is shared").waitFor();
  await comeBack(stranger);
  await heading(stranger, "Nothing to show").waitFor();
});

test("the list sorts by clicks, says how long it is, and names each state", async (t) => {
  const unclicked = Array.from({ length: 120 }, () => ({}));
  const made = await startWithLinks(t, { alias: "once", maxVisits: 1, confirm: false }, { alias: "often" }, ...unclicked);
  await visit(made, "often", "often", "once");
  const page = await openSignedIn(made.linklet, made.key);
  await sees(page, /of 122 links/);
  await field(page, "Order").selectOption("clicks");
  await page.waitForURL(/sort=clicks/);
  await page.reload();
  await eventually(async () => (await rows(page).allInnerTexts()).slice(0, 2).map((text) => /often|once/.exec(text)?.[0]), ["often", "once"]);
  await sees(rows(page).nth(1), "Used up");
});

test("a rename whose answer was lost is repeated, and another tab follows it", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" }, { alias: "taken" });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  const other = await openTab(page, `${linklet.url}/#/sign-in`);
  await signIn(other, key);
  await button(other, "Edit spring").waitFor();

  await page.goto(`${linklet.url}/#/links/spring`);
  await act(page, "Rename");
  await field(page, "New name").fill("taken");
  await page.keyboard.press("Enter");
  await seesError(page, "New name", /taken/);
  await field(page, "New name").fill("Summer");
  await loseAnswer(page, "POST", "**/rename*");
  await page.keyboard.press("Enter");
  await seesAlert(page, "repeat");
  await button(page.getByRole("dialog"), "Rename").click();
  await page.getByRole("heading", { name: /summer/ }).waitFor();
  await sees(page, /spring/);

  await button(other, "Edit summer").waitFor();
  assert.equal(await rows(other).count(), 2);
  assert.deepEqual([await linklet.visit("spring"), await linklet.visit("summer")], [302, 302]);
});

test("a link gets a card, and loses it", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  const preview = () => linklet.visit("spring", { "user-agent": "Slackbot-LinkExpanding 1.0" });
  await button(page, "Edit spring").click();
  await page.getByText("Preview in chats").click();
  await field(page, "Card title").fill("Spring sale");
  await field(page, "Card image").fill("hello");
  await button(page, "Save").click();
  await seesError(page, "Card image", /http or https URL/);
  await field(page, "Card image").clear();
  await button(page, "Save").click();
  await eventually(preview, 200);

  await button(page, "Edit spring").click();
  assert.equal(await field(page, "Card title").inputValue(), "Spring sale");
  await field(page, "Card title").clear();
  await button(page, "Save").click();
  await eventually(preview, 302);
});

test("a domain gets a QR style from any image, and the files for an app", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.api("POST", "domains", { key: ADMIN_KEY, body: { host: "de.example" } });
  await linklet.create(ADMIN_KEY, { alias: "menu", longUrl: "example.com/", domain: "de.example" });
  const page = await openSignedIn(linklet, ADMIN_KEY, PHONE_SCREEN);
  await openMore(page, "Domains");
  await button(page, "Edit de.example").click();
  await page.getByRole("dialog").getByText("QR codes", { exact: true }).click();
  await page.getByText("Opening an app").click();
  const choose = (name, mimeType, buffer) => field(page, "Logo").setInputFiles({ name, mimeType, buffer });
  await choose("logo.png", "image/png", Buffer.from("no image"));
  await button(page, "Save").click();
  await seesError(page, "Logo", /cannot be read as an image/);
  await choose("logo.jpg", "image/jpeg", await page.screenshot({ type: "jpeg" }));
  await field(page, "Colour").fill("#ffee00");
  await button(page, "Save").click();
  await seesError(page, "Colour", /scan/);
  await field(page, "Colour").fill("1A237E");
  await field(page, "File for iOS").fill('{"applinks": {');
  await button(page, "Save").click();
  await seesError(page, "File for iOS", /not JSON/);
  await field(page, "File for iOS").fill('{"applinks": {"details": []}}');
  await button(page, "Save").click();
  await sees(page, "QR codes in #1a237e, with a logo");
  await sees(page, "Opens an app on iOS");

  const asked = page.waitForRequest("**/qr?*");
  await page.goto(`${linklet.url}/#/links/${encodeURIComponent("menu@de.example")}`);
  await seesQrCode(page);
  assert.match((await asked).url(), /scan=true/);
  await button(page, "More choices").click();
  await field(page, "Format").selectOption("svg");
  assert.match(String(await downloaded(page, button(page, "Download"))), /#1a237e.*<image/s);
});

test("a visit through the page with the button keeps its referrer", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "invite", confirm: true, longUrl: await startSite(t) });
  const news = await listen(t, (_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<link rel="icon" href="data:,"><a href="${linklet.url}/invite">Join</a>`);
  });
  const visitor = await open(news.replace("127.0.0.1", "plain.test"), { userAgent: BROWSER });
  await link(visitor, "Join").click();
  await button(visitor, "Continue").click();
  await eventually(async () => (await linklet.api("GET", "stats", { key })).referrers, [{ name: "plain.test", clicks: 1 }]);
});
