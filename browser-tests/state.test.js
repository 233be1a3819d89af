// The page shows what is true, in every view and every tab, and keeps the user's place.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, comeBack, eventually, field, heading, link, lookUp, open, openSignedIn, openTab, region, rows, sees, seesAlert,
  shorten, signIn,
} from "./browser.js";
import { ADMIN_KEY, startLinklet, startSite, startWithLinks } from "./servers.js";

test("a long list comes back with its rows and its place, after a delete or a reload too", async (t) => {
  const { linklet, key } = await startWithLinks(t, ...Array(320).fill({}));
  const page = await openSignedIn(linklet, key);
  for (let shown = 40; shown <= 300; shown += 20) {
    await page.locator(".list-end button").click();
    await eventually(() => rows(page).count(), shown);
  }
  const opened = rows(page).nth(249).locator(".row-name > a");
  await opened.scrollIntoViewIfNeeded();
  const where = () => page.evaluate(() => [document.querySelectorAll(".row").length, scrollY]);
  const before = await where();
  assert.ok(before[1] > 10_000);

  const waysBack = [
    () => page.goBack(),
    () => page.locator(".back").click(),
    () => page.reload().then(() => page.goBack()),
    () => act(page, "Delete").then(() => button(page, "Delete link").click()),
  ];
  for (const goBack of waysBack) {
    await opened.click();
    await button(page, "Edit").waitFor();
    await goBack();
    await eventually(where, before);
  }
  await page.reload();
  await eventually(where, before);
});

test("every tab follows a sign-out, and Back shows the next person nothing of the last", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "secret-plan" }, { alias: "secret-too" });
  const page = await open(`${linklet.url}/#/links`);
  const other = await openTab(page);
  await field(page, "Stay signed in").check();
  await signIn(page, key);
  await button(other, "Delete secret-plan").click();

  await field(page, "Search").fill("secret");
  await page.waitForURL(/q=secret/);
  await page.getByRole("link", { name: /\/secret-too$/ }).click();
  await act(page, "Disable");
  await button(page, "Disable link").click();
  await sees(rows(other), "Disabled");
  await link(page, "Shorten").click();
  await field(page, "Long URL").fill("example.com/secret");
  await button(page, "Sign out").click();
  await link(other, "Sign in").waitFor();
  assert.equal(await other.getByRole("dialog").count(), 0);

  for (const [tab, steps] of [[other, 0], [page, 2]]) {
    for (let step = 0; step <= steps; step++) {
      if (step) await tab.goBack();
      await eventually(async () => [new URL(tab.url()).hash, await field(tab, "Long URL").inputValue()], ["#/", ""]);
      assert.doesNotMatch(await tab.content(), /secret-/);
    }
  }
});

test("a revoked key is named as the cause, and signing in again keeps the place and what was typed", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, key);
  const told = () => heading(page, "Your key no longer works").waitFor();
  const keys = [key];
  const revoke = () => linklet.revoke(keys.at(-1));
  const signInAgain = async () => signIn(page, keys[keys.push(await linklet.issueKey("ada")) - 1]);

  await button(page, "Edit spring").waitFor();
  await revoke();
  await page.getByRole("link", { name: /\/spring$/ }).click();
  await told();
  await page.keyboard.press("Escape");
  await signInAgain();

  await button(page, "Edit").click();
  await field(page, "Title").fill("Typed");
  await revoke();
  await button(page, "Save").click();
  await told();
  await sees(page.getByRole("dialog", { name: "Your key no longer works" }), "Nothing was saved");
  await signInAgain();
  await button(page, "Save").click();
  await heading(page, "Typed").waitFor();

  await revoke();
  await page.reload();
  await told();
  await signInAgain();
  await heading(page, "Typed").waitFor();

  await revoke();
  await comeBack(page);
  await button(page, "Go on without a key").click();
  await field(page, "Long URL").waitFor();
});

test("every view of a link agrees with the server", async (t) => {
  const linklet = await startLinklet(t);
  const page = await open(linklet.url);
  const shortUrl = await shorten(page, "https://example.com/old");
  const [code, card] = [shortUrl.split("/").pop(), region(page, "Look up a link")];
  await lookUp(page, shortUrl);
  await link(card, "https://example.com/old").waitFor();
  const other = await openTab(page);

  await button(page, `Edit ${code}`).click();
  await field(page, "Destination").fill("https://example.com/new");
  await button(page, "Save").click();
  await eventually(() => link(page, "https://example.com/new").count(), 3);
  await link(other, "https://example.com/new").waitFor();
  await other.close();

  await linklet.api("PATCH", `urls/${code}`, { key: ADMIN_KEY, body: { blocked: true } });
  await comeBack(page);
  await eventually(() => page.getByText("Blocked by an admin").count(), 2);
  assert.equal(await region(page, "Your short link").count(), 0);

  await button(page, `Delete ${code}`).click();
  await button(page, "Delete link").click();
  await sees(card, "Deleted");
  await button(card, "Restore").click();
  await linklet.api("PATCH", `urls/${code}`, { key: ADMIN_KEY, body: { title: "Seen by an admin" } });
  await page.reload();
  await sees(rows(page), "Seen by an admin");
});

test("an edit does not undo someone else's, and shows what that was", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring", tags: ["old", "kept"] });
  const page = await openSignedIn(linklet, key);
  await button(page, "Edit spring").click();
  await field(page, "Tags").fill("kept, mine");
  await linklet.api("PATCH", "urls/spring", { key, body: { tags: ["old", "kept", "theirs"], title: "Their title" } });
  await button(page, "Save").click();
  await seesAlert(page, "its title from none to “Their title”; its tags from “old, kept” to “old, kept, theirs”");
  await button(page, "Save").click();
  await sees(page, "Saved spring");
  const { title, tags } = await linklet.api("GET", "urls/spring", { key });
  assert.deepEqual([title, tags], ["Their title", ["kept", "theirs", "mine"]]);
});

test("a delete spares the new link that has taken the alias", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, key);
  await button(page, "Delete spring").click();
  await linklet.api("DELETE", "urls/spring", { key });
  await linklet.create(key, { alias: "spring", longUrl: "example.com/new" });
  await button(page, "Delete link").click();
  await seesAlert(page, /gone to a new link.*example\.com\/new\. Nothing was done/);
  assert.equal(await linklet.visit("spring"), 302);
});

test("a tab that was on another site during a sign-out is signed out when it comes back", async (t) => {
  const [{ linklet, key }, site] = [await startWithLinks(t, { alias: "secret-plan" }), await startSite(t)];
  const page = await openSignedIn(linklet, key);
  const other = await openTab(page, `${linklet.url}/#/sign-in`);
  await signIn(other, key);
  await other.goto(site);
  await button(page, "Sign out").click();
  await other.goBack();
  await link(other, "Sign in").waitFor();
  assert.doesNotMatch(await other.content(), /secret-/);

  await link(other, "Sign in").click();
  await signIn(other, key);
  await other.reload();
  await button(other, "Edit secret-plan").waitFor();
});

test("one's own link in a new tab asks for a sign-in, and then shows", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "open" }, { alias: "safe", password: "sesame" });
  const page = await openSignedIn(linklet, key);
  for (const code of ["open", "safe"]) {
    const tab = await openTab(page, `${linklet.url}/#/links/${code}`);
    await heading(tab, "Sign in to see this link").waitFor();
    await signIn(tab, key);
    await button(tab, "Edit").waitFor();
  }
});

test("Esc and Back ask before they drop what was typed", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, key);
  await page.getByRole("link", { name: /\/spring$/ }).click();
  await button(page, "Edit").click();
  await field(page, "Title").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });

  await button(page, "Edit").click();
  await field(page, "Title").fill("Typed");
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
  await seesAlert(page, "Discard your changes?");
  await button(page, "Keep editing").click();
  await page.goBack();
  await seesAlert(page, "Discard your changes?");
  assert.equal(await field(page, "Title").inputValue(), "Typed");
  await button(page, "Discard").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
});
