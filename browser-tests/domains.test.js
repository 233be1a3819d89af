// Domains, and bringing links in and out as files.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import {
  act, button, eventually, field, heading, hold, link, lookUp, nameOwner, open, openMore, openSignedIn, openTab, PHONE_SCREEN,
  region, rows, sees, seesAlert, seesError, seesQrCode, shorten, signIn,
} from "./browser.js";
import { ADMIN_KEY, startLinklet } from "./servers.js";

const asAdmin = { key: ADMIN_KEY };
const csv = (text) => ({ name: "links.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

test("an admin adds a domain, which another tab offers at once, and cannot remove it while it has links", async (t) => {
  const linklet = await startLinklet(t);
  const page = await openSignedIn(linklet, ADMIN_KEY, PHONE_SCREEN);
  const other = await openTab(page, `${linklet.url}/#/sign-in`);
  await signIn(other, ADMIN_KEY);
  await link(other, "Shorten").click();
  await other.getByText("Options").click();
  assert.equal(await field(other, "Domain").isVisible(), false);

  await openMore(page, "Domains");
  await heading(page, "No other domains yet").waitFor();
  await button(page, "New domain").click();
  await field(page, "Host").fill("de.example");
  await field(page, "Page for unknown links").fill("https://de.example/{path}");
  await button(page, "Add domain").click();
  await seesError(page, "Page for unknown links", /circle/);
  await field(page, "Page for unknown links").fill("https://old.example/{path}");
  await button(page, "Add domain").click();
  await sees(page, "Unknown links go to https://old.example/{path}");

  await field(other, "Domain").selectOption("de.example");
  await field(other, "Alias").fill("menu");
  assert.match(await shorten(other, "https://example.de/"), /^http:\/\/de\.example:\d+\/menu$/);
  await seesQrCode(other);

  await button(page, "Edit de.example").click();
  await field(page, "Owners").selectOption("admin");
  await nameOwner(page, "Owners", "support");
  await button(page, "Save").click();
  await sees(page, "For admin, support");
  await button(page, "Remove de.example").click();
  await button(page, "Remove domain").click();
  await seesAlert(page, "still has links");
  await linklet.api("DELETE", "urls/menu?domain=de.example", asAdmin);
  await button(page, "Remove domain").click();
  await heading(page, "No other domains yet").waitFor();
});

test("namesakes are two links in the list, the look-up and the export", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.api("POST", "domains", { ...asAdmin, body: { host: "de.example" } });
  await linklet.create(ADMIN_KEY, { alias: "menu", longUrl: "example.com/english" });
  await linklet.create(ADMIN_KEY, { alias: "menu", longUrl: "example.com/german", domain: "de.example" });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await eventually(() => rows(page).count(), 2);
  await field(page, "Domain").selectOption("de.example");
  await eventually(() => rows(page).count(), 1);
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
  assert.deepEqual((await readFile(await download.path(), "utf8")).match(/english|german/g), ["german"]);

  await link(page, "Shorten").click();
  await lookUp(page, "https://DE.example/Menu");
  await link(region(page, "Look up a link"), "Statistics").click();
  await sees(page, "example.com/german");
  await act(page, "Delete");
  await button(page, "Delete link").click();
  await sees(page, "example.com/english");
  assert.equal(await rows(page).count(), 1);
  assert.equal(await linklet.visit("menu"), 302);
});

test("an import is previewed first, and a preview goes once it is no longer true", async (t) => {
  const linklet = await startLinklet(t);
  const page = await openSignedIn(linklet, ADMIN_KEY, PHONE_SCREEN);
  await act(page, "Import");
  await field(page, "File").setInputFiles(csv("alias,url,Allowed IPs\na,example.com,\n"));
  await button(page, "Preview").click();
  await sees(region(page, "Say how to read the columns"), "Allowed IPs");
  await field(page, "Allowed IPs").selectOption("Ignore");
  await button(page, "Preview").click();
  await button(page, "Import 1 link").waitFor();

  await field(page, "File").setInputFiles(csv("short link,url\nen.example/a,example.com/<b>\nde.example/a,example.de\n"));
  await button(page, "Preview").click();
  await sees(region(page, "Preview"), "keep them apart with “Keep domains”");
  await field(page, "Keep domains").check();
  await region(page, "Preview").waitFor({ state: "detached" });
  await button(page, "Preview").click();
  await sees(page, "de.example is a new domain");
  assert.deepEqual((await linklet.api("GET", "domains", asAdmin)).items, []);

  const slow = await hold(page, "POST", "**/v1/import?*");
  await button(page, "Import 2 links").dblclick();
  await slow.arrived;
  // The list is read before the import, and its answer comes after.
  const list = await hold(page, "GET", "**/v1/urls?*");
  await link(page, "Links").click();
  const route = await list.arrived;
  const response = await route.fetch();
  await slow.pass();
  await sees(page, "Imported 2 links");
  await route.fulfill({ response });
  await eventually(() => rows(page).count(), 2);
});

test("a manager's import asks for the names, and before it makes a link public", async (t) => {
  const linklet = await startLinklet(t);
  const { key } = await linklet.api("POST", "keys", { ...asAdmin, body: { owner: "press", role: "manager" } });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await act(page, "Import");
  const preview = async (text) => {
    if (text) await field(page, "File").setInputFiles(csv(text));
    await button(page, "Preview").click();
  };
  await preview('"<b>Label, short",url\nspring,example.com\n');
  await region(page, "Which column holds the names?").waitFor();
  await button(page, "Give every link a new name").click();
  await button(page, "Import 1 link").waitFor();
  await field(page, "<b>Label, short").selectOption("Name");
  await region(page, "Preview").waitFor({ state: "detached" });
  await preview();
  await sees(region(page, "Preview"), /\/spring$/);
  await button(page, "Import 1 link").click();
  await sees(page, "Imported 1 link");

  for (const name of ["a", "b"]) {
    await preview(`Short link,Destination URL\nhttps://dub.sh/${name},example.com\n`);
    await sees(region(page, "This file cannot hold everything"), "leaves out passwords");
    await button(page, "Go on without them").click();
    await button(page, "Import 1 link").waitFor();
  }
  assert.deepEqual((await linklet.api("GET", "urls", { key })).items.map((it) => it.code), ["spring"]);
});

test("an admin keeps the default domain for one team, and another is offered only its own", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.api("POST", "domains", { ...asAdmin, body: { host: "de.example" } });
  const { key } = await linklet.api("POST", "keys", { ...asAdmin, body: { owner: "press" } });
  const page = await openSignedIn(linklet, ADMIN_KEY, PHONE_SCREEN);
  await openMore(page, "Domains");
  await rows(page).filter({ hasText: "Default" }).getByRole("button", { name: /^Edit/ }).click();
  await nameOwner(page, "Owners", "sales");
  await button(page, "Save").click();
  await sees(page, "For sales");

  const other = await openSignedIn(linklet, key);
  await link(other, "Shorten").click();
  assert.match(await shorten(other, "https://example.de/"), /^http:\/\/de\.example:/);
});

test("a domain is offered under Shorten in the tab that added it, and its visitors see its look in their language", async (t) => {
  const linklet = await startLinklet(t);
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await link(page, "Shorten").click();
  await page.getByText("Options").click();
  await openMore(page, "Domains");
  await button(page, "New domain").click();
  await field(page, "Host").fill("plain.test");
  await page.getByText("Pages for visitors").click();
  await field(page, "Name on the pages").fill("<b>Bikes");
  await field(page, "Colour of the button").fill("#0b6e4f");
  await field(page, "Logo on the pages").setInputFiles({ name: "logo.jpg", mimeType: "image/jpeg", buffer: await page.screenshot({ type: "jpeg" }) });
  await field(page, "Address for reporting abuse").fill("hello");
  await button(page, "Add domain").click();
  await seesError(page, "Address for reporting abuse", /must be an email address/);
  await field(page, "Address for reporting abuse").fill("abuse@example.com");
  await button(page, "Add domain").click();
  await sees(page, "Shown to visitors as <b>Bikes");

  await link(page, "Shorten").click();
  await field(page, "Domain").selectOption("plain.test");
  await page.getByText("Start, limit and password").click();
  await field(page, "Password").fill("sesame");
  const visitor = await open(await shorten(page, "https://example.com/"), { ...PHONE_SCREEN, locale: "de-DE", javaScriptEnabled: false });
  await field(visitor, "Passwort").waitFor();
  await sees(visitor, "<b>Bikes");
  assert.equal(await link(visitor, "Missbrauch melden").getAttribute("href"), "mailto:abuse@example.com");
  assert.equal(await button(visitor, "Weiter").evaluate((it) => getComputedStyle(it).backgroundColor), "rgb(11, 110, 79)");
  assert.ok(await visitor.locator("img").evaluate(({ naturalWidth }) => naturalWidth > 0));
});

test("an import's preview speaks of no field and no flag", async (t) => {
  const page = await openSignedIn(await startLinklet(t), ADMIN_KEY);
  await link(page, "Import").click();
  await field(page, "File").setInputFiles(csv("short link,url,expires\nde.example/a,example.com,\nde.example/b,hello,\nde.example/c,example.com,soon\n"));
  await button(page, "Preview").click();
  const preview = region(page, "Preview");
  await sees(preview, "That is not a URL");
  assert.deepEqual(await preview.locator("dl > div").allInnerTexts(), ["New\n1", "Updated\n0", "Here already\n0", "Will be left out\n2"]);
  assert.doesNotMatch(await preview.innerText(), /--|`|[a-z](Url|At)\b|=/);
});
