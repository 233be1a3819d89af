// What an owner can do with a key.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, clipboard, eventually, field, hasFocus, heading, link, open, openSignedIn, PHONE_SCREEN, region, rows, sees,
  seesError, seesQrCode, signIn,
} from "./browser.js";
import { startLinklet, startWithLinks } from "./servers.js";

test("a key lasts for its tab unless asked to stay, and signing out forgets it", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await open(`${linklet.url}/#/links`);
  const kept = () => page.evaluate((it) => [sessionStorage, localStorage].map((area) => JSON.stringify(area).split(it).length - 1), key);
  for (const wrong of ["wrong", "ключ"]) {
    await field(page, "Key").fill(wrong);
    await page.keyboard.press("Enter");
    await seesError(page, "Key", /unknown or was revoked/);
  }

  await signIn(page, key);
  await page.reload();
  await heading(page, "No links yet").waitFor();
  await link(page, "More").click();
  await link(page, "Activity").waitFor();
  assert.equal(await link(page, "Keys").count(), 0);
  assert.deepEqual(await kept(), [1, 0]);

  await button(page, "Sign out").click();
  await link(page, "Sign in").click();
  await field(page, "Stay signed in").check();
  await signIn(page, key);
  assert.deepEqual(await kept(), [0, 1]);
  await button(page, "Sign out").click();
  assert.deepEqual(await kept(), [0, 0]);
});

test("the list is paged, searched and filtered by tag", async (t) => {
  const filler = Array.from({ length: 23 }, () => ({}));
  const { linklet, key } = await startWithLinks(t, ...filler, { title: "Spring sale", tags: ["print"] }, { tags: ["print"] });
  const page = await openSignedIn(linklet, key);
  const shows = (count) => eventually(() => rows(page).count(), count);
  await shows(20);
  await button(page, "Show more").click();
  await shows(25);
  assert.equal(await button(page, "Show more").count(), 0);

  await link(page, "print").first().click();
  await shows(2);
  await field(page, "Search").fill("SPRING");
  await shows(1);
  await page.reload();
  await page.getByRole("link", { name: /^0 clicks/ }).click();
  await link(page.getByRole("main"), "Links").click();
  await shows(1);
  await field(page, "Search").fill("winter");
  await heading(page, "No links match").waitFor();
});

test("a list that fails to load says so, and can be tried again", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await open(`${linklet.url}/#/links`);
  const held = new Promise((resolve) => page.route("**/v1/urls?*", resolve, { times: 1 }));
  await signIn(page, key);
  await sees(page, "Loading");
  await (await held).abort();
  await sees(page, "Linklet cannot be reached");
  await button(page, "Try again").click();
  await button(page, "Edit spring").waitFor();
});

test("an edit changes only what was changed in the form", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring", tags: ["a, b"], expiresAt: "2099-01-01T00:00:42Z" });
  const read = () => linklet.api("GET", "urls/spring", { key });
  const before = await read();
  const page = await openSignedIn(linklet, key);
  await button(page, "Edit spring").click();
  await field(page, "Title").fill("Spring sale");
  await button(page, "Save").click();
  await sees(rows(page), "Spring sale");
  const after = await read();
  assert.deepEqual(after, { ...before, title: "Spring sale", etag: after.etag, updatedAt: after.updatedAt });

  await button(page, "Edit spring").click();
  await field(page, "Expiry").clear();
  await button(page, "Save").click();
  await eventually(async () => (await read()).expiresAt, null);
});

test("disabling and deleting wait for a confirmation", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const page = await openSignedIn(linklet, key);
  for (const action of ["Disable", "Delete"]) {
    await button(page, `${action} spring`).click();
    await button(page, "Cancel").click();
  }
  assert.equal(await linklet.visit("spring"), 302);

  await button(page, "Disable spring").click();
  await button(page, "Disable link").click();
  await sees(rows(page), "Disabled");
  assert.equal(await linklet.visit("spring"), 410);

  await page.getByRole("link", { name: /\/spring$/ }).click();
  await seesQrCode(page);
  await act(page, "Enable");
  await eventually(() => linklet.visit("spring"), 302);

  await act(page, "Delete");
  await button(page, "Delete link").click();
  await heading(page, "No links yet").waitFor();
  assert.equal(await linklet.visit("spring"), 410);
});

test("markup in a title, a tag or an owner shows as text", async (t) => {
  const [title, tag, owner] = ["<img src=x onerror=alert(1)>", "<b>bold</b>", "<i>ada</i>"];
  const linklet = await startLinklet(t);
  const key = await linklet.issueKey(owner);
  await linklet.create(key, { longUrl: "example.com", alias: "spring", title, tags: [tag] });
  const page = await openSignedIn(linklet, key);
  for (const route of ["links", "links/spring"]) {
    await page.goto(`${linklet.url}/#/${route}`);
    await heading(page, route === "links" ? "Links" : title).waitFor();
    for (const text of [title, tag, owner]) await sees(page, text);
    assert.equal(await page.locator("b, i, img[src=x]").count(), 0);
  }
});

test("a keyboard alone signs in, shortens, copies, edits and deletes", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await open(linklet.url);
  async function tabTo(locator) {
    await locator.waitFor();
    for (let presses = 0; !(await hasFocus(locator)); presses++) {
      assert.ok(presses < 30, `Tab never reached ${locator}`);
      await page.keyboard.press("Tab");
    }
  }
  async function enter(locator, text = "") {
    await tabTo(locator);
    await page.keyboard.insertText(text);
    await page.keyboard.press("Enter");
  }

  await enter(link(page, "Sign in"));
  await enter(field(page, "Key"), key);
  await enter(link(page, "Shorten a link"));
  await enter(page.getByText("Options"));
  await tabTo(field(page, "Alias"));
  await page.keyboard.type("keys");
  await enter(field(page, "Long URL"), "example.com/keys");
  await eventually(() => hasFocus(button(page, "Copy")), true);
  await page.keyboard.press("Enter");
  await eventually(async () => (await clipboard(page)).endsWith("/keys"), true);

  await enter(link(page, "Links"));
  await enter(button(page, "Edit keys"));
  await enter(field(page, "Title"), "Typed");
  await sees(rows(page), "Typed");
  assert.ok(await hasFocus(button(page, "Edit keys")));

  await enter(button(page, "Delete keys"));
  await eventually(() => hasFocus(button(page, "Cancel")), true);
  await page.keyboard.press("Escape");
  await eventually(() => hasFocus(button(page, "Delete keys")), true);
  await page.keyboard.press("Enter");
  await enter(button(page, "Delete link"));
  await heading(page, "No links yet").waitFor();
  assert.ok(await hasFocus(heading(page, "Links")));
});

test("a link is found by its short URL, and tags are suggested, match in any case and keep their commas", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring", tags: ["Print", "red, blue"] }, { alias: "other" });
  const page = await openSignedIn(linklet, key);
  const offered = (control) => control.evaluate(({ list }) => [...list.options].map(({ value }) => value));
  await field(page, "Search").fill((await linklet.api("GET", "urls/spring")).shortUrl.replace("http://", ""));
  await eventually(() => rows(page).count(), 1);
  await field(page, "Search").clear();
  await eventually(() => rows(page).count(), 2);
  await field(page, "Tag").fill("pRINT");
  await eventually(() => offered(field(page, "Tag")), ["Print"]);
  await eventually(() => rows(page).count(), 1);

  await button(page, "Edit spring").click();
  await field(page, "Tags").fill(`${await field(page, "Tags").inputValue()}, new`);
  await button(page, "Save").click();
  await sees(page, "Saved spring");
  assert.deepEqual((await linklet.api("GET", "urls/spring", { key })).tags, ["Print", "red, blue", "new"]);

  await link(page, "Shorten").click();
  await page.getByText("Options").click();
  await field(page, "Tags").fill("one, bl");
  await eventually(() => offered(field(page, "Tags")), ['one, "red, blue"']);
});

test("the list filters by state, and restores a deleted link", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "live" }, { alias: "paused" }, { alias: "over" });
  await linklet.api("PATCH", "urls/paused", { key, body: { disabled: true } });
  await linklet.api("DELETE", "urls/over", { key });
  const page = await openSignedIn(linklet, key);
  const codes = async () => (await page.locator(".row-name > a").allInnerTexts()).map((name) => name.split("/").pop());
  for (const [state, code] of [["Active", "live"], ["Disabled", "paused"], ["Deleted", "over"]]) {
    await field(page, "State").selectOption(state);
    await eventually(codes, [code]);
  }
  await button(page, "Restore over").click();
  await heading(page, "No links match").waitFor();
  assert.equal(await linklet.visit("over"), 302);
});

test("ending a permanent link warns that browsers may keep it", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "kept", redirectStatus: 308 }, { alias: "plain" });
  const page = await openSignedIn(linklet, key);
  for (const [name, warnings] of [["Delete kept", 1], ["Disable kept", 1], ["Delete plain", 0]]) {
    await button(page, name).click();
    await button(page, "Cancel").waitFor();
    assert.equal(await page.getByRole("dialog").getByText("may keep it for an hour").count(), warnings);
    await button(page, "Cancel").click();
  }
});

test("an alias that was used before can be restored, replaced or released", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "poster", maxVisits: 9 });
  await fetch(`${linklet.url}/poster`, { method: "POST", redirect: "manual" });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  const target = async () => (await linklet.api("GET", "urls/poster", { key })).longUrl;
  const first = await target();
  await link(page, "Shorten").click();
  for (const [choice, expected] of [["Restore the old link", first], ["Replace it", "https://example.com/new"]]) {
    await linklet.api("DELETE", "urls/poster", { key });
    await page.getByText("Options").click();
    await field(page, "Alias").fill("Poster");
    await field(page, "Long URL").fill("https://example.com/new");
    await button(page, "Shorten").click();
    await sees(page.getByRole("dialog"), first);
    await button(page, choice).click();
    await link(region(page, "Your short link"), expected).waitFor();
    assert.equal(await target(), expected);
  }

  await linklet.api("DELETE", "urls/poster", { key });
  await page.goto(`${linklet.url}/#/links/poster`);
  await button(page, "Release name").click();
  await button(page.getByRole("dialog"), "Release name").click();
  await sees(page, "Released poster");
  assert.equal((await fetch(`${linklet.url}/poster`, { redirect: "manual" })).status, 404);
});

test("the list has its total and its filters as chips, and on a phone they leave the screen to the links", async (t) => {
  const { linklet, key } = await startWithLinks(t, ...Array(1000).fill({}));
  await linklet.api("POST", "bulk", { key, body: { items: [...Array(100).fill({}), { title: "Café", tags: ["print"] }].map((it) => ({ longUrl: "example.com", ...it })) } });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await sees(page, "20 of at least 1,020 links");
  await button(page, "Count them all").click();
  await sees(page, "20 of 1,101 links");
  const bottom = async (selector) => page.locator(selector).evaluate((it) => it.getBoundingClientRect().bottom / innerHeight);
  assert.ok((await bottom("header")) < 0.15 && (await bottom(".filters")) < 0.33);

  await field(page, "Search").fill("cafe");
  await link(page, "print").click();
  await button(page, "Remove the filter Tag: print").click();
  await page.waitForURL((url) => !url.hash.includes("tag="));
  await eventually(() => rows(page).count(), 1);

  await field(page, "Search").fill("x".repeat(201));
  await sees(page, "The search must be at most 200 characters");
  assert.equal(await rows(page).count(), 0);
});
