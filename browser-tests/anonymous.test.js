// What someone without a key can do.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import {
  act, button, clipboard, eventually, field, hasFocus, heading, link, lookUp, open, region, rows, sees, seesError, seesQrCode,
  shorten, signIn,
} from "./browser.js";
import { ADMIN_KEY, startBehindProxy, startLinklet, startSite } from "./servers.js";

test("paste and Enter give a short URL to copy, and its QR code to download", async (t) => {
  const [linklet, site] = [await startLinklet(t), await startSite(t)];
  const page = await open(linklet.url);
  await eventually(() => hasFocus(field(page, "Long URL")), true);
  await page.evaluate((url) => navigator.clipboard.writeText(url), `${site}/spring`);
  await page.keyboard.press("ControlOrMeta+V");
  await page.keyboard.press("Enter");

  await seesQrCode(page);
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  const shortUrl = await clipboard(page);
  assert.match(shortUrl, /^http:\/\/localhost:\d+\/\w{8}$/);

  for (const [format, mark] of [["SVG", "<svg"], ["PNG", "PNG"]]) {
    const download = page.waitForEvent("download");
    await button(page, `Download the QR code as ${format}`).click();
    assert.ok((await readFile(await (await download).path())).includes(mark));
  }
  await page.goto(shortUrl);
  await heading(page, "/spring").waitFor();
});

test("shortening and copying work over plain HTTP, where there is no clipboard API", async (t) => {
  const linklet = await startLinklet(t, { ANONYMOUS: "true" });
  const page = await open(linklet.url.replace("127.0.0.1", "plain.test"));
  const shortUrl = await shorten(page, "https://example.com/a");
  assert.equal(await page.evaluate(() => "clipboard" in navigator), false);
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  await field(page, "Long URL").focus();
  await page.keyboard.press("ControlOrMeta+V");
  assert.equal(await field(page, "Long URL").inputValue(), shortUrl);
});

test("a browser that has followed a link goes to the new target after an edit", async (t) => {
  const [linklet, site] = [await startLinklet(t), await startSite(t)];
  const page = await open(linklet.url);
  const shortUrl = await shorten(page, `${site}/spring`);
  await page.goto(shortUrl);
  await heading(page, "/spring").waitFor();

  await page.goto(linklet.url);
  await page.getByRole("button", { name: /^Edit/ }).click();
  await field(page, "Destination").fill(`${site}/summer`);
  await button(page, "Save").click();
  await link(page, `${site}/summer`).waitFor();

  await page.goto(shortUrl);
  await heading(page, "/summer").waitFor();
});

test("the options are stored, with the expiry read in the browser's time zone", async (t) => {
  const [linklet, site] = [await startLinklet(t), await startSite(t)];
  const page = await open(linklet.url, { timezoneId: "America/New_York" });
  await page.getByText("Options").click();
  await sees(page, "America/New York");
  await field(page, "Alias").fill("Café");
  await field(page, "Expiry").fill("2099-07-01T09:30");
  await field(page, "Title").fill("Summer menu");
  await field(page, "Tags").fill("print, food,");
  await field(page, "Redirect").selectOption("307");
  await field(page, "Forward the query").check();
  const shortUrl = await shorten(page, `${site}/menu`);
  await sees(page, /Expires Jul 1, 2099, 9:30\sAM/);
  await seesQrCode(page);

  const stored = await linklet.api("GET", "urls/caf%C3%A9", { key: ADMIN_KEY });
  assert.equal(Date.parse(stored.expiresAt), Date.parse("2099-07-01T13:30:00Z"));
  assert.deepEqual([stored.title, stored.tags, stored.redirectStatus], ["Summer menu", ["print", "food"], 307]);

  await button(page, "Edit café").click();
  assert.equal(await field(page.getByRole("dialog"), "Expiry").inputValue(), "2099-07-01T09:30");
  await page.goto(`${shortUrl}?table=4`);
  await heading(page, "/menu?table=4").waitFor();
});

test("an error stands beside its field in plain words, even a folded one", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.create(ADMIN_KEY, { longUrl: "example.com", alias: "taken" });
  const page = await open(linklet.url);
  const submit = () => button(page, "Shorten").click();

  await submit();
  await seesError(page, "Long URL", /^Paste the URL/);
  await field(page, "Long URL").fill("hello");
  await submit();
  await seesError(page, "Long URL", /^That is not a URL/);

  await field(page, "Long URL").fill("example.com/a");
  await page.getByText("Options").click();
  await field(page, "Alias").fill("taken");
  await page.getByText("Options").click();
  await submit();
  await seesError(page, "Alias", /^The alias "taken" is taken/);

  await field(page, "Alias").clear();
  await field(page, "Expiry").pressSequentially("0701");
  await submit();
  await seesError(page, "Expiry", /both a date and a time/);
  await field(page, "Expiry").fill("2020-01-01T00:00");
  await submit();
  await seesError(page, "Expiry", /^The expiry must be in the future; it is now \w{3} \d/);
});

test("where a key is required the page says how to get one, and takes it", async (t) => {
  const linklet = await startLinklet(t, { ANONYMOUS: "false" });
  const page = await open(linklet.url);
  await heading(page, "You need a key to make links here").waitFor();
  await sees(page, "linklet keys create --owner NAME");
  assert.equal(await field(page, "Long URL").count(), 0);

  await link(page, "Sign in with a key").click();
  await signIn(page, await linklet.issueKey("ada"));
  await link(page, "Shorten a link").click();
  await shorten(page, "https://example.com/a");
});

test("a link is remembered across a reload, and its creator deletes and restores it from the look-up form", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  const shortUrl = await shorten(page, "https://example.com/mine");
  await page.reload();
  await link(region(page, "Made in this browser"), "https://example.com/mine").waitFor();

  await lookUp(page, shortUrl);
  await act(region(page, "Look up a link"), "Delete");
  await button(page, "Delete link").click();
  await eventually(() => rows(page).count(), 0);
  assert.equal(await linklet.visit(shortUrl.split("/").pop()), 410);

  await lookUp(page, shortUrl);
  await button(region(page, "Look up a link"), "Restore").click();
  await eventually(() => rows(page).count(), 1);
});

test("a delete can be undone, and the browser then manages the link again", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  const code = (await shorten(page, "https://example.com/mine")).split("/").pop();
  await button(page, `Delete ${code}`).click();
  await button(page, "Delete link").click();
  await button(page, "Undo").click();
  await sees(page, `Restored ${code}`);
  assert.equal(await linklet.visit(code), 302);

  await page.reload();
  await button(page, `Edit ${code}`).waitFor();
});

test("a stranger sees where a link leads, and cannot delete it", async (t) => {
  const linklet = await startLinklet(t);
  const { shortUrl } = await linklet.create(ADMIN_KEY, { longUrl: "example.com/theirs", alias: "thé" });
  const page = await open(`${linklet.url}/-/`);
  for (const typed of ["THÉ", `${shortUrl}+`, `${shortUrl.replace("http://", "")}?from=mail`]) {
    await lookUp(page, typed);
    await link(page, "https://example.com/theirs").waitFor();
  }
  assert.equal(await button(page, "Edit").count(), 0);

  await lookUp(page, "nothing");
  await seesError(page, "Short URL or code", /no such link/);
  await lookUp(page, "https://example.com/thé");
  await seesError(page, "Short URL or code", /start with localhost/);
});

test("the page works below the path of a public URL", async (t) => {
  const [linklet, site] = [await startBehindProxy(t, "/go"), await startSite(t)];
  const page = await open(`${linklet.url}/`);
  const shortUrl = await shorten(page, `${site}/below`);
  assert.ok(shortUrl.startsWith(`${linklet.url}/`));
  await seesQrCode(page);
  assert.equal(await link(page, "API reference").getAttribute("href"), "/go/-/docs/");

  await page.goto(`${linklet.url}/-/`);
  await lookUp(page, shortUrl);
  await link(region(page, "Look up a link"), "Statistics").click();
  await page.getByRole("img", { name: "Bar chart of 0 clicks in the last 30 days" }).waitFor();
  await page.goto(shortUrl);
  await heading(page, "/below").waitFor();
});
