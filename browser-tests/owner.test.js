// What an owner and an admin can do with a key.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  button, clipboard, eventually, field, hasFocus, heading, link, open, openSignedIn, region, rows,
  sees, seesError, seesQrCode, signIn,
} from "./browser.js";
import { ADMIN_KEY, startLinklet } from "./servers.js";

const PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile/15E148";

async function startWithLinks(t, ...links) {
  const linklet = await startLinklet(t);
  const key = await linklet.issueKey("ada");
  const items = links.map((fields) => ({ longUrl: "example.com/page", ...fields }));
  if (items.length) await linklet.api("POST", "bulk", { key, body: { items } });
  return { linklet, key };
}

test("a key lasts for its tab unless asked to stay, and signing out forgets it", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await open(`${linklet.url}/#/links`);
  const kept = () => page.evaluate(() => [sessionStorage.length, localStorage.length]);
  for (const wrong of ["wrong", "ключ"]) {
    await field(page, "Key").fill(wrong);
    await page.keyboard.press("Enter");
    await seesError(page, "Key", /unknown or was revoked/);
  }

  await signIn(page, key);
  await page.reload();
  await heading(page, "No links yet").waitFor();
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

test("a key that is revoked while in use signs its holder out, with the reason", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await openSignedIn(linklet, key);
  await heading(page, "No links yet").waitFor();
  const { items } = await linklet.api("GET", "keys", { key: ADMIN_KEY });
  await linklet.api("DELETE", `keys/${items[0].id}`, { key: ADMIN_KEY });
  await field(page, "Search").fill("anything");
  await sees(page, "Your key no longer works");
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
  assert.deepEqual(await read(), { ...before, title: "Spring sale" });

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
  await button(page, "Enable").click();
  await eventually(() => linklet.visit("spring"), 302);

  await button(page, "Delete").click();
  await button(page, "Delete link").click();
  await heading(page, "No links yet").waitFor();
  assert.equal(await linklet.visit("spring"), 410);
});

test("clicks show in the list, the chart and the top lists", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  await linklet.visit("spring", { "user-agent": PHONE, referer: "https://news.example/today" });
  await linklet.visit("spring", { "user-agent": PHONE, referer: "https://news.example/" });
  await linklet.visit("spring", { "user-agent": PHONE });
  await linklet.visit("spring", { "user-agent": "curl/8" });
  await eventually(async () => {
    const { clicks, botClicks } = await linklet.api("GET", "urls/spring/stats", { key });
    return [clicks, botClicks];
  }, [3, 1]);

  const page = await openSignedIn(linklet, key);
  await page.getByRole("link", { name: /^3 clicks/ }).click();
  await page.getByRole("img", { name: "Bar chart of 3 clicks in the last 30 days" }).waitFor();
  const top = (name) => region(page, name).locator("li span").allInnerTexts();
  assert.deepEqual(await page.getByRole("definition").allInnerTexts(), ["3", "1"]);
  assert.deepEqual(await top("Referrers"), ["news.example", "2", "Direct", "1"]);
  assert.deepEqual(await top("Devices"), ["Mobile", "3"]);

  await button(page, "7 days").click();
  await page.getByRole("img", { name: "Bar chart of 3 clicks in the last 7 days" }).waitFor();
  await page.locator(".bar").first().hover();
  await sees(page, /clicks? on \w{3} \d/);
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
  assert.ok(await hasFocus(button(page, "Cancel")));
  await page.keyboard.press("Escape");
  await eventually(() => hasFocus(button(page, "Delete keys")), true);
  await page.keyboard.press("Enter");
  await enter(button(page, "Delete link"));
  await heading(page, "No links yet").waitFor();
  assert.ok(await hasFocus(heading(page, "Links")));
});

test("an admin issues a key that is shown once, tops it up and revokes it", async (t) => {
  const linklet = await startLinklet(t);
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await link(page, "Keys").click();
  await heading(page, "No keys yet").waitFor();
  await button(page, "New key").click();
  await field(page, "Owner").fill("ada");
  await field(page, "Allowance").fill("plenty");
  await button(page, "Issue key").click();
  await seesError(page, "Allowance", /^The allowance must be a rate/);
  await field(page, "Allowance").fill("100/month");
  await button(page, "Issue key").click();
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  const key = await clipboard(page);
  assert.equal((await linklet.api("GET", "me", { key })).owner, "ada");
  await button(page, "Done").click();
  await page.getByText(key).waitFor({ state: "detached" });

  await button(page, "Edit the key of ada").click();
  await field(page, "Top-up").fill("50");
  await button(page, "Save").click();
  await sees(page, "150 left");

  await button(page, "Revoke the key of ada").click();
  await button(page, "Revoke key").click();
  await heading(page, "No keys yet").waitFor();
  await assert.rejects(linklet.api("GET", "me", { key }), /invalid-key/);
});

test("an admin sees every owner's links, and what an admin disables stays so", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  await linklet.create(null, { longUrl: "example.com" });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await field(page, "Owner").selectOption("All owners");
  await sees(rows(page), "By ada");
  await sees(rows(page), "Anonymous");

  await link(page, "Keys").click();
  await link(page, "Links of ada").click();
  await button(page, "Disable spring").click();
  assert.equal(await rows(page).count(), 1);
  await button(page, "Disable link").click();
  await sees(page, "Disabled by an admin");

  const owners = await openSignedIn(linklet, key);
  assert.ok(await button(owners, "Enable spring").isDisabled());
});
