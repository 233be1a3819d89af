// The history, changes to many links, blocks and webhooks.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import {
  act, button, eventually, field, hold, link, loseAnswer, openMore, openSignedIn, openTab, PHONE_SCREEN, region, rows, sees,
  seesAlert, seesError,
} from "./browser.js";
import { ADMIN_KEY, listen, startLinklet, startWithLinks } from "./servers.js";

const fitsThePhone = async (page) => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

test("the history shows who changed a link, and puts all of a change back", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "print", longUrl: "example.com/first" });
  const script = await linklet.issueKey("ada", { name: "<b>Script</b>" });
  await linklet.api("PATCH", "urls/print", { key: script, body: { longUrl: `example.com/${"second".repeat(20)}`, tags: ["a"] } });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await page.goto(`${linklet.url}/#/links/print`);
  const history = region(page, "History");
  await sees(history, "the key “<b>Script</b>”");
  await fitsThePhone(page);

  await history.getByRole("button", { name: /^Put back/ }).click();
  await linklet.api("PATCH", "urls/print", { key: script, body: { longUrl: "example.com/third" } });
  await button(page.getByRole("dialog"), "Put back").click();
  await seesAlert(page, "Nothing was done");
  await button(page.getByRole("dialog"), "Put back").click();
  await sees(history, "on this page");
  const { longUrl, tags } = await linklet.api("GET", "urls/print", { key });
  assert.deepEqual([longUrl, tags], ["https://example.com/first", []]);
  assert.equal(await history.locator(".event").nth(2).getByRole("button").count(), 0);

  await link(page, "More").click();
  await eventually(() => page.locator(".event").count(), 4);
  await fitsThePhone(page);
});

test("a change to many links shows what it would do, and applies only what it showed", async (t) => {
  const links = Array.from({ length: 30 }, (_, nth) => ({ alias: `link${nth}`, longUrl: `old.example/${nth}`, tags: nth < 25 ? ["print"] : [] }));
  const { linklet, key } = await startWithLinks(t, ...links);
  await linklet.api("PATCH", "urls/link3", { key: ADMIN_KEY, body: { blocked: true } });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await button(page, "Filters").click();
  await field(page, "Tag").fill("print");
  await eventually(() => page.url().includes("tag=print"), true);
  await act(page, "Select");
  await button(page, "Select all that match").click();
  await fitsThePhone(page);
  await button(page, "Change").click();

  const slow = await hold(page, "POST", "**/v1/bulk/edit");
  await field(page, "Replace").fill("old.example/1");
  await slow.arrived;
  await field(page, "Replace").fill("old.");
  await field(page, "With").fill("new.");
  await sees(page, "24 of 25 links would change");
  await slow.pass();
  await sees(page, "link3: An admin disabled this link");
  assert.equal((await linklet.api("GET", "urls/link0")).longUrl, "https://old.example/0");
  await button(page, "Change 24 links").click();
  await seesAlert(page, "Changed 24 links, and 1 failed");
  await button(page, "Dismiss").click();
  await link(page, "https://new.example/9").waitFor();
  assert.equal((await linklet.api("GET", "urls/link29")).longUrl, "https://old.example/29");

  await field(page, "Select link9").check();
  await field(page, "Select link8").check();
  await sees(page, "2 links selected");
  await button(page, "Change").click();
  await field(page, "What to do").selectOption("Delete");
  await button(page, "Delete 2 links").click();
  await link(page, "https://new.example/9").waitFor({ state: "detached" });
  assert.deepEqual([await linklet.visit("link8"), await linklet.visit("link7")], [410, 302]);
});

test("an admin blocks a host and an owner, and a second tab shows it", async (t) => {
  const { linklet } = await startWithLinks(t, { alias: "bad", longUrl: "www.evil.example/" }, { alias: "good" });
  const page = await openSignedIn(linklet, ADMIN_KEY);
  const other = await openTab(page, `${linklet.url}/#/sign-in`);
  await field(other, "Key").fill(ADMIN_KEY);
  await other.keyboard.press("Enter");
  await field(other, "Owner").selectOption("ada");
  await openMore(page, "Blocks");
  await button(page, "Block a host").click();
  await field(page, "Host").fill("evil.example/path");
  await button(page, "Block").click();
  await seesError(page, "Host", /without a path/);
  await field(page, "Host").fill("example");
  await sees(page, "This stops 1 link.");
  // Whoever is quicker than the count is asked again.
  const slow = await hold(page, "GET", "**/v1/link-count?*");
  await field(page, "Host").fill("https://evil.example/");
  await button(page, "Block").click();
  await slow.pass();
  await seesAlert(page, "Nothing is blocked yet");
  assert.equal(await linklet.visit("bad"), 302);
  await button(page, "Block").click();
  await sees(other, "evil.example is blocked");
  assert.equal(await linklet.visit("bad"), 410);

  await button(page, "Unblock evil.example").click();
  await button(page, "Unblock").click();
  await sees(page, "No host is blocked");
  assert.equal(await linklet.visit("bad"), 302);
  await button(page, "Block an owner").click();
  await field(page, "Owner").selectOption("ada");
  await sees(page, "This stops 2 links.");
  await button(page, "Block all").click();
  await sees(page, "Blocked 2 links");
});

test("a manager adds a webhook, tests it, sees a failure and switches it off", async (t) => {
  const linklet = await startLinklet(t, { WEBHOOK_NETWORKS: "127.0.0.1" });
  const [received, answer] = [[], { status: 204 }];
  const receiver = await listen(t, async (request, response) => {
    received.push(JSON.parse(await text(request)).type);
    response.writeHead(answer.status).end();
  });
  const key = await linklet.issueKey("ada", { role: "manager" });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await page.goto(`${linklet.url}/#/webhooks`);
  await button(page, "New webhook").click();
  await field(page, "Address").fill("receiver.example");
  await button(page, "Add webhook").click();
  await seesError(page, "Address", /must start with https/);
  await field(page, "Address").fill(receiver);
  await field(page, "link.deleted").uncheck();
  await button(page, "Add webhook").click();
  assert.match(await page.locator(".secret").innerText(), /^whsec_/);
  await button(page, "Done").click();
  await fitsThePhone(page);

  await button(page, `Deliveries to ${receiver}/`).click();
  await button(page, "Send a test").click();
  await sees(page, "Delivered, 204");
  answer.status = 500;
  await button(page, "Send a test").click();
  await sees(page, "The receiver answered 500");
  await button(page, "Close").click();
  assert.deepEqual(received, ["webhook.test", "webhook.test"]);

  answer.status = 422;
  await linklet.create(key, { longUrl: "example.com", alias: "refused" });
  await eventually(async () => (await linklet.api("GET", "webhooks", { key })).items[0].refused, 1);
  await page.reload();
  await button(page, "1 refused event").click();
  await sees(page, "Answered 422");
  await fitsThePhone(page);
  answer.status = 204;
  await button(page, "Send again").click();
  await button(page, "1 refused event").waitFor({ state: "detached" });
  await eventually(async () => (await linklet.api("GET", "webhooks", { key })).items[0].waiting, 0);

  await button(page, `Edit ${receiver}/`).click();
  await field(page, "link.clicked").check();
  await button(page, "Save").click();
  await sees(page, "link.clicked, link.created, link.updated");
  await button(page, `Switch off ${receiver}/`).click();
  await sees(page, "switched off by hand");
  await button(page, `Delete ${receiver}/`).click();
  await button(page, "Delete webhook").click();
  await eventually(() => rows(page).count(), 0);
});

test("a webhook is added and its secret rotated once, though answers are lost, and its pause shows", async (t) => {
  const linklet = await startLinklet(t, { WEBHOOK_NETWORKS: "127.0.0.1" });
  const signatures = [];
  const receiver = await listen(t, (request, response) => {
    signatures.push(request.headers["webhook-signature"].split(" ").length);
    response.writeHead(429, { "retry-after": "600" }).end();
  });
  const page = await openSignedIn(linklet, ADMIN_KEY, PHONE_SCREEN);
  async function secretAfterTwo(name) {
    await loseAnswer(page, "POST", "**/v1/webhooks{,/*/*}");
    await button(page.getByRole("dialog"), name).click();
    await seesAlert(page, "safe to repeat");
    await button(page.getByRole("dialog"), name).click();
    const secret = await page.locator(".secret").innerText();
    await button(page, "Done").click();
    return secret;
  }
  await page.goto(`${linklet.url}/#/webhooks`);
  await button(page, "New webhook").click();
  await field(page, "Address").fill(receiver);
  const first = await secretAfterTwo("Add webhook");
  await eventually(() => rows(page).count(), 1);
  await button(page, `Rotate the secret of ${receiver}/`).click();
  assert.notEqual(await secretAfterTwo("Rotate secret"), first);
  await sees(page, "The old secret signs too until");

  await button(page, `Deliveries to ${receiver}/`).click();
  await button(page, "Send a test").click();
  await sees(page, "The receiver answered 429");
  await button(page, "Close").click();
  assert.deepEqual(signatures, [2]);
  await sees(page, "asked for a pause until");
  await fitsThePhone(page);
});

test("a change to many links spares those made since its preview, asks again if its own have changed, and is undone as one", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "a" }, { alias: "b" }, { alias: "c" });
  const page = await openSignedIn(linklet, key);
  const statuses = () => Promise.all(["a", "b", "c", "new", "newer"].map((code) => linklet.visit(code)));
  await button(page, "Select").click();
  await button(page, "Select all that match").click();
  await button(page, "Change").click();
  await field(page, "What to do").selectOption("Delete");
  await button(page, "Delete 3 links").waitFor();
  await linklet.create(key, { alias: "new", longUrl: "example.com" });
  await linklet.api("PATCH", "urls/c", { key, body: { title: "Now in print" } });
  await button(page, "Delete 3 links").click();
  await seesAlert(page, "changed since the preview");

  await button(page, "Delete 4 links").waitFor();
  await linklet.create(key, { alias: "newer", longUrl: "example.com" });
  await button(page, "Delete 4 links").click();
  await sees(page, "Changed 4 links");
  assert.deepEqual(await statuses(), [410, 410, 410, 410, 302]);

  await button(page, "Undo").click();
  await button(page, "Put back 4 links").waitFor();
  await button(page, "Cancel").click();
  await page.goto(`${linklet.url}/#/activity`);
  await button(page, "Undo for all links").first().click();
  await button(page, "Put back 4 links").click();
  await eventually(statuses, [302, 302, 302, 302, 302]);
});
