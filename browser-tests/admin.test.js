// What an admin can do with keys, and with other people's links.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import {
  button, clipboard, eventually, field, heading, link, lookUp, nameOwner, openMore, openSignedIn, PHONE_SCREEN, region, rows, sees,
  seesAlert, seesError, shorten,
} from "./browser.js";
import { ADMIN_KEY, startLinklet, startWithLinks } from "./servers.js";

test("an admin issues a key that is shown once, tops it up and revokes it", async (t) => {
  const linklet = await startLinklet(t);
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await openMore(page, "Keys");
  await heading(page, "No keys yet").waitFor();
  await button(page, "New key").click();
  await nameOwner(page, "Owner", "ada");
  await field(page, "Rate limit").fill("20/5min");
  await field(page, "Allowance").fill("plenty");
  await button(page, "Issue key").click();
  await seesError(page, "Allowance", /^The allowance must be a rate/);
  await field(page, "Allowance").fill("100/months");
  await button(page, "Issue key").click();
  await button(page, "Copy").waitFor();
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
  await page.goBack();
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  const key = await clipboard(page);
  await button(page, "Done").click();
  await page.getByText(key).waitFor({ state: "detached" });

  await page.goForward();
  await sees(page, "Up to 20/5min");
  await button(page, "Edit the key of ada").click();
  await field(page, "Top-up").fill("50");
  await button(page, "Save").click();
  await sees(page, "150 left of 100/month");

  const holder = await openSignedIn(linklet, key);
  await link(holder, "Shorten").click();
  await shorten(holder, "https://example.com/a");
  await sees(holder, "149 links left");

  await button(page, "Edit the key of ada").click();
  await linklet.revoke(key);
  await field(page, "Note").fill("Late");
  await button(page, "Save").click();
  await seesAlert(page, "That key has been revoked");
});

test("existing owners are offered, and one that differs only in case is pointed out", async (t) => {
  const { linklet } = await startWithLinks(t);
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await openMore(page, "Keys");
  await sees(rows(page), "ada");
  await button(page, "New key").click();
  await eventually(async () => (await field(page, "Owner").locator("option").allInnerTexts()).sort(), ["Another…", "Choose…", "ada", "admin"]);
  await nameOwner(page, "Owner", "Ada");
  await button(page, "Issue key").click();
  await seesError(page, "Owner", /There is an owner “ada”/);
  await button(page, "Issue key").click();
  await heading(page, "The key for Ada").waitFor();
});

test("the revoke dialog names the key, marks the one in use and keeps the last way in", async (t) => {
  const linklet = await startLinklet(t, { ADMIN_KEY: "" });
  const key = (await readFile(`${linklet.directory}/links.db.admin-key`, "utf8")).trim();
  const page = await openSignedIn(linklet, key);
  const dialog = page.getByRole("dialog");
  await openMore(page, "Keys");
  await sees(rows(page), "In use here");
  await button(page, "Revoke the key of admin").click();
  for (const words of ["made at the first start", "signed in with this key", "last admin key", "--owner admin --admin"]) {
    await sees(dialog, words);
  }
  assert.ok(await button(page, "Revoke key").isDisabled());

  const spare = () => linklet.api("POST", "keys", { key, body: { owner: "spare", admin: true } });
  const { id } = await spare();
  await page.reload();
  await button(page, "Revoke the key of admin").click();
  await linklet.api("DELETE", `keys/${id}`, { key });
  await button(page, "Revoke key").click();
  await seesAlert(page, "last admin key");
  await spare();
  await button(page, "Revoke key").click();
  await heading(page, "Your key no longer works").waitFor();
});

test("an admin blocks a link in any state and wherever it is shown, lists the blocked and unblocks them", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "live" }, { alias: "paused" }, { alias: "over" });
  await linklet.api("PATCH", "urls/paused", { key, body: { disabled: true } });
  await linklet.api("DELETE", "urls/over", { key });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  async function block(control, code) {
    await control.click();
    await sees(page.getByRole("dialog"), "It belongs to ada");
    await button(page, "Block link").click();
    await sees(page, `Blocked ${code}`);
  }
  await field(page, "Owner").selectOption("ada");
  await sees(rows(page), "In ada");
  await block(button(page, "Block paused"), "paused");
  await page.goto(`${linklet.url}/#/links/live`);
  await button(page, "Actions").click();
  await block(button(page, "Block"), "live");
  await link(page, "Shorten").click();
  await lookUp(page, "over");
  await sees(region(page, "Look up a link"), "In ada");
  await block(button(page, "Block"), "over");

  const owners = await openSignedIn(linklet, key);
  assert.ok(await button(owners, "Enable live").isDisabled());
  assert.equal(await button(owners, "Unblock live").count(), 0);

  await page.goto(`${linklet.url}/#/links?owner=*&state=blocked`);
  for (const code of ["live", "paused", "over"]) await button(page, `Unblock ${code}`).click();
  await heading(page, "No links match").waitFor();
  await eventually(() => Promise.all(["live", "paused", "over"].map((code) => linklet.visit(code))), [302, 410, 410]);
});

test("an admin's Disable is no block, and deleting someone else's link offers one", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  await linklet.create(null, { longUrl: "example.com" });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await field(page, "Owner").selectOption("All owners");
  await sees(rows(page), "Anonymous");
  await button(page, "Disable spring").click();
  await button(page, "Disable link").click();
  await sees(page, "Disabled spring");
  await linklet.api("PATCH", "urls/spring", { key, body: { disabled: false } });

  await page.reload();
  await button(page, "Delete spring").click();
  await field(page, "Block it too").check();
  await button(page, "Delete link").click();
  await sees(page, "Deleted spring");
  await assert.rejects(linklet.create(key, { longUrl: "example.com", alias: "spring" }), /alias-taken/);
});

test("on a phone, the last tab of a long row is in view while it is open", async (t) => {
  const page = await openSignedIn(await startLinklet(t), ADMIN_KEY, PHONE_SCREEN);
  await openMore(page, "Blocks");
  await heading(page, "Blocks").waitFor();
  await eventually(() => link(page, "Blocks").evaluate((tab) => tab.getBoundingClientRect().right <= innerWidth), true);
});
