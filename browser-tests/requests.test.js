// Requests that are slow, refused or never answered.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  button, eventually, expectComplaints, field, hasFocus, hold, link, loseAnswer, nameOwner, open, openMore, openSignedIn, paste,
  PHONE_SCREEN, region, rows, sees, seesAlert, seesError, shorten, signIn,
} from "./browser.js";
import { ADMIN_KEY, startLinklet, startWithLinks } from "./servers.js";

const allLinks = async (linklet) => (await linklet.api("GET", "urls?owner=*", { key: ADMIN_KEY })).items;

async function send(page, longUrl) {
  await field(page, "Long URL").fill(longUrl);
  await page.keyboard.press("Enter");
}

test("on a phone with the options open, an error is in view and says how long to wait", async (t) => {
  const page = await open((await startLinklet(t, { RATE_LIMIT: "1/hour" })).url, PHONE_SCREEN);
  await shorten(page, "https://example.com/first");
  await page.getByText("Options").click();
  await field(page, "Long URL").fill("example.com/second");
  await field(page, "Forward the query").press("Enter");
  await seesAlert(page, /Nothing was saved\. Try again in (59|60) minutes\./);
  assert.equal(await region(page, "Your short link").count(), 0);

  await page.context().setOffline(true);
  await field(page, "Forward the query").press("Enter");
  await seesAlert(page, "Linklet cannot be reached");
});

test("a link whose answer was lost is made once, and its creator manages it without a key", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  async function fillIn(alias, title) {
    await page.locator("details.options").evaluate((options) => (options.open = true));
    await field(page, "Alias").fill(alias);
    await field(page, "Title").fill(title);
    await send(page, "example.com/menu");
  }
  for (const [alias, secondTitle] of [["menu", "First"], ["card", "Second"]]) {
    await loseAnswer(page, "POST", "**/v1/urls");
    await fillIn(alias, "First");
    await seesAlert(page, "safe to repeat");
    await page.reload();
    await fillIn(alias, secondTitle);
    await button(page, `Edit ${alias}`).waitFor();
  }
  await seesError(page, "Alias", /earlier attempt did make “card”/);
  assert.equal((await allLinks(linklet)).length, 2);
  await button(page, "Delete menu").click();
  await button(page, "Delete link").click();
  await eventually(() => linklet.visit("menu"), 410);
});

test("a key and a top-up whose answers were lost happen once", async (t) => {
  const linklet = await startLinklet(t);
  const page = await openSignedIn(linklet, ADMIN_KEY);
  async function twice(method, name) {
    await loseAnswer(page, method, "**/v1/keys{,/*}");
    await button(page, name).click();
    await seesAlert(page, "safe to repeat");
    await button(page, name).click();
  }
  await openMore(page, "Keys");
  await button(page, "New key").click();
  await nameOwner(page, "Owner", "ada");
  await field(page, "Allowance").fill("100/year");
  await twice("POST", "Issue key");
  const key = await page.locator(".secret").innerText();
  await button(page, "Done").click();
  await button(page, "Edit the key of ada").click();
  await field(page, "Top-up").fill("50");
  await twice("PATCH", "Save");
  await sees(page, "Saved the key");
  assert.equal((await linklet.api("GET", "keys", { key: ADMIN_KEY })).items.length, 1);
  assert.equal((await linklet.api("GET", "me", { key })).key.remaining, 150);
});

test("what is typed during a slow save is kept, and so is a URL that then fails", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  const target = field(page, "Long URL");
  async function sendSlowly(first, next) {
    const request = await hold(page, "POST", "**/v1/urls");
    await send(page, first);
    await request.arrived;
    await target.fill(next);
    return request;
  }
  await (await sendSlowly("example.com/1", "example.com/2")).pass();
  await region(page, "Your short link").waitFor();
  assert.deepEqual([await target.inputValue(), await hasFocus(target)], ["example.com/2", true]);

  const second = await sendSlowly("example.com/2", "example.com/3");
  await page.keyboard.press("Enter");
  await second.pass();
  await eventually(() => rows(page).count(), 3);

  await (await sendSlowly("example.com/4", "example.com/5")).fail();
  await seesAlert(page, "Shortening example.com/4");
  await button(page, "Bring it back").click();
  assert.equal(await target.inputValue(), "example.com/4");
});

test("a double-click does its work once", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  /** The second click comes only once the first has had its effect. */
  async function doubleClick(control, effect) {
    await control.click();
    await effect();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  await field(page, "Long URL").fill("example.com");
  await doubleClick(button(page, "Shorten"), () => rows(page).waitFor());
  assert.equal(await page.locator("[aria-invalid=true]").count(), 0);

  const [{ code }] = await allLinks(linklet);
  await button(page, `Disable ${code}`).click();
  await button(page, "Disable link").click();
  await sees(page, `Disabled ${code}`);
  await page.reload();
  await link(page, "Sign in").click();
  await page.goto(`${linklet.url}/#/links/${code}`);
  await button(page, "Actions").click();
  await doubleClick(button(page, "Enable"), () => sees(page, `Enabled ${code}`));
  assert.equal(await page.getByRole("dialog").count(), 0);
});

test("the outcome of a slow change is told even if its dialog was closed", async (t) => {
  const { linklet } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, ADMIN_KEY, PHONE_SCREEN);
  for (const [route, opener, action, method, failure, success] of [
    ["links?owner=*", "Disable spring", "Disable link", "PATCH", "Disabling spring", "Disabled spring"],
    ["links?owner=*", "Delete spring", "Delete link", "DELETE", "Deleting spring", "Deleted spring"],
    ["keys", "Revoke the key of ada", "Revoke key", "DELETE", "Revoking the key of ada", "Revoked the key of ada"],
  ]) {
    await page.goto(`${linklet.url}/#/${route}`);
    async function sendAndClose(close) {
      const request = await hold(page, method, "**/v1/*/*");
      await button(page, opener).click();
      await button(page, action).click();
      await request.arrived;
      await close();
      await page.getByRole("dialog").waitFor({ state: "detached" });
      return request;
    }
    await (await sendAndClose(() => page.keyboard.press("Escape"))).fail();
    await seesAlert(page, `${failure}: Linklet cannot be reached`);
    await button(page, "Dismiss").click();
    await (await sendAndClose(() => button(page, "Close").click())).pass();
    await sees(page.getByRole("status"), success);
  }
});

test("a pasted line break, or a second URL, is pointed out", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  for (const two of ["https://example.com/a\nhttps://example.com/b", "example.com/a https://example.com/b"]) {
    await paste(page, "Long URL", two);
    await page.keyboard.press("Enter");
    await seesError(page, "Long URL", /more than one URL/);
  }
  await paste(page, "Long URL", "https://example.com/em\r\n  ail\n");
  await page.keyboard.press("Enter");
  await seesError(page, "Long URL", /line break/);
  await button(page, "Join the lines").click();
  await page.keyboard.press("Enter");
  await eventually(async () => (await allLinks(linklet)).map(({ longUrl }) => longUrl), ["https://example.com/email"]);
});

test("a Save whose answer was lost is repeated, however its values are stored, and is never said to have done nothing", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, key);
  async function loseSave(longUrl) {
    await button(page, "Edit spring").click();
    await field(page, "Destination").fill(longUrl);
    await loseAnswer(page, "PATCH", "**/v1/urls/spring");
    await button(page, "Save").click();
    await seesAlert(page, "safe to repeat");
  }
  await loseSave("EXAMPLE.com/summer");
  await button(page, "Save").click();
  await sees(page, "Saved spring");

  await loseSave("example.com/autumn");
  await field(page, "Title").fill("Autumn");
  await button(page, "Save").click();
  await seesAlert(page, "Your earlier attempt may have gone through");
  await button(page, "Save").click();
  await sees(rows(page), "Autumn");
  await link(page, "https://example.com/autumn").waitFor();
});

test("a screen's modules are loaded when it is opened, and one that does not arrive says so", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await open(linklet.url);
  await field(page, "Long URL").waitFor();
  const modules = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name).filter((name) => name.endsWith(".js")));
  assert.deepEqual(modules.filter((name) => /screens\/|statistics|dialogs|options/.test(name)).map((name) => name.split("/").pop()), ["home.js"]);

  await link(page, "Sign in").click();
  await signIn(page, key);
  expectComplaints(/clicks\.js/);
  const lost = await hold(page, "GET", "**/screens/clicks.js");
  await link(page, "Clicks").click();
  await sees(page, "Loading");
  await lost.fail();
  await sees(page, "This part of the page did not arrive");
  await button(page, "Try again").click();
  await sees(page, "None in this period");
});
