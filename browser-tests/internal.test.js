// Links for staff only, the directory, and erasing.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, comeBack, eventually, field, heading, hold, isOnScreen, link, loseAnswer, open, openTab, PHONE_SCREEN, rows, sees,
  seesAlert, shorten,
} from "./browser.js";
import { openAs, startProvider } from "./provider.js";
import { ADMIN_KEY, startSite, startWithProvider } from "./servers.js";

/** With the domain `plain.test`, whose origin is `go`, and a team `hr` that the leads manage. */
async function startCompany(t, audience) {
  const [linklet, site] = [await startWithProvider(t, await startProvider(t)), await startSite(t)];
  const asAdmin = (method, path, body) => linklet.api(method, path, { key: ADMIN_KEY, body });
  await asAdmin("POST", "domains", { host: "plain.test", audience });
  await asAdmin("PUT", "owners/hr/members/group:leads", { role: "manager" });
  const key = await linklet.issueKey("hr");
  const make = (alias, more) => linklet.create(key, { alias, longUrl: `${site}/${alias}`, domain: "plain.test", ...more });
  await eventually(async () => (await fetch(`${linklet.url}/-/pass/issue`)).status, 400);
  return { linklet, asAdmin, make, go: linklet.url.replace("127.0.0.1", "plain.test") };
}

async function signInAtProvider(page, account) {
  await field(page, "Account").fill(account);
  await page.keyboard.press("Enter");
}

const names = (page) => rows(page).locator(".row-name a").allInnerTexts();

test("a visitor signs in on the way to another domain's link, and a second tab needs no sign-in", async (t) => {
  const { make, go } = await startCompany(t, "signedIn");
  await make("wiki", { forwardPath: true, forwardQuery: true });
  await make("safe", { password: "sesame" });
  await make("pay", { audience: "owner" });
  const page = await open(`${go}/wiki/a%20b?q=1#part`, PHONE_SCREEN);
  await signInAtProvider(page, "writer");
  await heading(page, "/wiki/a%20b?q=1").waitFor();

  const tab = await openTab(page, `${go}/safe`);
  await field(tab, "Password").fill("sesame");
  await button(tab, "Continue").click();
  await heading(tab, "/safe").waitFor();

  await page.goto(`${go}/pay`);
  await sees(page, "members of its team");
  await link(page, "See the links that you can open").click();
  await eventually(async () => (await names(page)).map((name) => name.split("/").pop()), ["safe", "wiki"]);
});

test("an unknown name leads to similar ones, and to making it", async (t) => {
  const { make, go } = await startCompany(t, "signedIn");
  await make("payroll", { title: "<b>Pay</b> slips" });
  await make("holidays");
  const page = await open(`${go}/payrol`, PHONE_SCREEN);
  await signInAtProvider(page, "writer");
  await heading(page, "There is no plain.test/payrol").waitFor();
  await sees(rows(page), "<b>Pay</b> slips");
  await sees(rows(page), "By hr");
  assert.equal(await rows(page).count(), 1);
  assert.ok(await button(page, "Create it").evaluate(isOnScreen));

  await button(page, "Create it").click();
  await field(page, "Destination").fill("example.com/mine");
  await loseAnswer(page, "POST", "**/v1/urls");
  await button(page, "Create").click();
  await page.getByRole("alert").filter({ hasText: /./ }).first().waitFor();
  await button(page, "Create").click();
  await sees(page, "Made ");
  await page.goto(`${go}/`);
  await heading(page, "Directory").waitFor();
  await sees(rows(page), "By Copy Writer");
});

test("the directory follows the last search, and what another tab has closed", async (t) => {
  const { linklet, make } = await startCompany(t, "public");
  await make("open");
  await make("canteen", { audience: "signedIn" });
  const page = await openAs(linklet.url, "lead");
  await link(page, "Shorten").click();
  await page.getByText("Options").click();
  await field(page, "Who may open it").selectOption("Anyone who is signed in");
  const made = (await shorten(page, "https://example.com/rota")).split("/").pop();
  await link(page, "Directory").click();
  const codes = async () => (await names(page)).map((name) => name.split("/").pop());
  await eventually(codes, [made, "canteen"]);

  const slow = await hold(page, "GET", "**/v1/directory?q=rota");
  await field(page, "Search").fill("rota");
  await slow.arrived;
  await field(page, "Search").fill("cant");
  await eventually(codes, ["canteen"]);
  await slow.pass();
  await page.reload();
  await eventually(codes, ["canteen"]);

  const boss = await openAs(linklet.url, "boss");
  await boss.goto(`${linklet.url}/-/#/domains`);
  await button(boss, "Edit plain.test").click();
  await field(boss, "Who may open its links").selectOption("Anyone who is signed in");
  await button(boss, "Save").click();
  await sees(boss, "Internal");
  await field(page, "Search").fill("");
  await eventually(() => comeBack(page).then(codes), [made, "canteen", "open"]);
});

test("a manager erases a link, which leaves a second tab too, and a lost answer can be repeated", async (t) => {
  const { linklet, make } = await startCompany(t, "public");
  await make("offer", { domain: undefined, title: "For a customer" });
  const page = await openAs(linklet.url, "lead", PHONE_SCREEN);
  await field(page, "Team").selectOption("hr");
  await sees(rows(page), "For a customer");
  const tab = await openTab(page);
  await sees(rows(tab), "For a customer");
  await page.goto(`${linklet.url}/-/#/links/offer`);
  await act(page, "Erase");
  await loseAnswer(page, "POST", "**/erase*");
  await button(page, "Erase for good").click();
  await seesAlert(page, /./);
  await button(page, "Erase for good").click();
  await sees(page, "Erased");
  for (const it of [page, tab]) await eventually(() => it.getByText("For a customer").count(), 0);
  await page.goto(`${linklet.url}/-/#/activity`);
  await sees(page, "Link erased");
  assert.equal(await page.getByText("Link created").count(), 0);
});

test("an admin erases a person while removing them", async (t) => {
  const { linklet, asAdmin } = await startCompany(t, "public");
  const writer = await openAs(linklet.url, "writer");
  await link(writer, "Shorten").click();
  await shorten(writer, "https://example.com/theirs");
  const page = await openAs(linklet.url, "boss");
  await page.goto(`${linklet.url}/-/#/people`);
  await button(page, "Remove Copy Writer").click();
  await page.getByLabel("Erase their name and address too").check();
  await page.getByRole("dialog").getByRole("button", { name: /^Remove/ }).click();
  await sees(page, "Erased Copy Writer");
  await sees(rows(page), "Erased");
  assert.equal(await rows(page).getByText(/Writer|writer@/).count(), 0);
  assert.doesNotMatch(JSON.stringify(await asAdmin("GET", "events")), /Writer|writer@/);
});
