// Signing in through a provider, teams, and handing links over.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, comeBack, eventually, field, heading, hold, link, nameOwner, open, openMore, openSignedIn, openTab, PHONE_SCREEN,
  region, rows, sees, seesAlert, shorten,
} from "./browser.js";
import { goThroughProvider, openAs, startProvider } from "./provider.js";
import { ADMIN_KEY, startWithProvider } from "./servers.js";

async function start(t) {
  const provider = await startProvider(t);
  const linklet = await startWithProvider(t, provider);
  const addMember = (team, member, role) => linklet.api("PUT", `owners/${team}/members/${member}`, { key: ADMIN_KEY, body: { role } });
  await addMember("press", "group:leads", "manager");
  await linklet.create(await linklet.issueKey("press"), { longUrl: "example.com/kit", alias: "kit" });
  return { linklet, provider, addMember };
}

const names = (page) => rows(page).locator(".row-name > .clipped").allInnerTexts();
const codes = async (page) => (await names(page)).map((name) => name.split("/").pop());

async function switchTo(page, team) {
  await field(page, "Team").selectOption(team);
  await page.waitForFunction((wanted) => Object.values(sessionStorage).includes(JSON.stringify(wanted)), await field(page, "Team").inputValue());
}

test("a person signs in, comes back to where they were, and claims a link", async (t) => {
  const { linklet } = await start(t);
  const page = await open(linklet.url);
  const code = (await shorten(page, "https://example.com/early")).split("/").pop();
  await page.goto(`${linklet.url}/-/#/clicks`);
  await goThroughProvider(page, "nobody");
  await sees(page, "The provider did not sign you in");
  await page.goto(`${linklet.url}/-/#/clicks`);
  await goThroughProvider(page, "writer");
  await heading(page, "Clicks").waitFor();
  assert.equal(await page.evaluate(() => document.cookie), "");

  await link(page, "Shorten").click();
  await button(page, `Claim ${code}`).click();
  await region(page, "Made in this browser").waitFor({ state: "hidden" });
  await link(page, "Links").click();
  await link(page, "By Copy Writer").click();
  await eventually(() => field(page, "Made by").locator(":checked").innerText(), "By me");
  await eventually(() => codes(page), [code]);
});

test("each tab keeps its own team, and signing out reaches all of them", async (t) => {
  const { linklet } = await start(t);
  const page = await openAs(linklet.url, "lead");
  const other = await openTab(page);
  await sees(other, "No links yet");
  const slow = await hold(page, "GET", "**/v1/urls?*");
  await comeBack(page);
  await slow.arrived;
  await switchTo(page, "press");
  await eventually(() => codes(page), ["kit"]);
  await slow.pass();

  await link(other, "Shorten").click();
  const own = (await shorten(other, "https://example.com/own")).split("/").pop();
  await page.reload();
  await eventually(() => codes(page), ["kit"]);

  await link(other, "Statistics").click();
  await act(other, "Hand over");
  await button(other.getByRole("dialog"), "Hand over").click();
  await eventually(() => codes(page), [own, "kit"]);

  const failing = await hold(page, "POST", "**/sign-out");
  await button(page, "Sign out").click();
  await failing.fail();
  await seesAlert(page, "Signing out");
  await button(page, "Sign out").click();
  for (const tab of [page, other]) await link(tab, "Sign in").first().waitFor();
  await other.reload();
  await link(other, "Sign in").first().waitFor();
});

test("a manager on a phone adds a member, whose page follows their role", async (t) => {
  const { linklet } = await start(t);
  const [lead, writer] = [await openAs(linklet.url, "lead", PHONE_SCREEN), await openAs(linklet.url, "writer")];
  await switchTo(lead, "press");
  await openMore(lead, "Team");
  await button(lead, "Add member").click();
  await field(lead, "Who").fill("unknown@example.com");
  await button(lead, "Add").click();
  await seesAlert(lead, "Ask them to sign in once");
  await field(lead, "Who").fill("writer@example.com");
  await field(lead, "Role").selectOption("viewer");
  await button(lead, "Add").click();
  await eventually(() => names(lead.getByRole("list", { name: "Members" })), ["leads", "Copy Writer"]);
  assert.equal(await lead.evaluate(() => document.documentElement.scrollWidth), 360);

  await button(lead, "Add member").click();
  await field(lead, "Who").fill("writer@example.com");
  await button(lead, "Add").click();
  await seesAlert(lead, "Copy Writer is in this team already, as viewer");
  await button(lead, "Cancel").click();

  await comeBack(writer);
  await switchTo(writer, "press");
  await eventually(() => codes(writer), ["kit"]);
  assert.equal(await button(writer, "Edit kit").count(), 0);
  await link(writer, "Shorten").click();
  await sees(writer, "Your role here is viewer");

  await button(lead, "Change the role of Copy Writer").click();
  await field(lead, "Role").selectOption("creator");
  await button(lead, "Save").click();
  await sees(lead, "Saved the role");
  await comeBack(writer);
  await shorten(writer, "https://example.com/new");
  assert.equal(await link(writer, "Links").count(), 0);

  await button(lead, "Remove Copy Writer").click();
  await button(lead, "Remove").click();
  await eventually(() => names(lead.getByRole("list", { name: "Members" })), ["leads"]);
  await comeBack(writer);
  await eventually(() => field(writer, "Team").locator("option").allInnerTexts(), ["My own space"]);

  await openMore(lead, "Keys");
  await button(lead, "New key").click();
  await field(lead, "Role").selectOption("creator");
  await button(lead, "Issue key").click();
  const { key } = await linklet.api("GET", "me", { key: await lead.locator(".secret").innerText() });
  assert.deepEqual([key.owner, key.role, key.createdBy], ["press", "creator", null]);
  await sees(lead, "by Team Lead");
});

test("an admin removes a person and hands their links over, and a session that ends keeps what was typed", async (t) => {
  const { linklet } = await start(t);
  const [writer, boss] = [await openAs(linklet.url, "writer"), await openAs(linklet.url, "boss")];
  await link(writer, "Shorten").click();
  await shorten(writer, "https://example.com/own");
  const { person } = await writer.evaluate(async () => (await fetch("/v1/me")).json());
  await linklet.api("PUT", `owners/press/members/${person.id}`, { key: ADMIN_KEY, body: { role: "manager" } });
  for (const name of ["site", "laptop"]) {
    await writer.evaluate((body) => fetch("/v1/keys", { method: "POST", body }), JSON.stringify({ owner: "press", name }));
  }
  await openMore(boss, "People");
  await button(boss, "Remove Copy Writer").click();
  await sees(boss.getByRole("dialog"), "laptop");
  await field(boss, "Keep the key “site” of press").check();
  await field(boss, "Hand their own links to").selectOption("press");
  await button(boss, "Remove").click();
  await sees(boss, "Removed Copy Writer, and handed over 1 link");
  const { items: keys } = await linklet.api("GET", "keys", { key: ADMIN_KEY });
  assert.deepEqual(keys.map(({ name }) => name).sort(), [null, "site"], "the key that an admin issued, and the one kept");

  await field(writer, "Long URL").fill("example.com/typed");
  await button(writer, "Shorten").click();
  await heading(writer, "Your session has ended").waitFor();
  await button(boss, "Restore Copy Writer").click();
  await sees(boss, "may sign in again");
  const [tab] = await Promise.all([writer.context().waitForEvent("page"), link(writer, "Sign in with your work account").click()]);
  await button(tab, "Sign out").waitFor();
  await comeBack(writer);
  await writer.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(await field(writer, "Long URL").inputValue(), "example.com/typed");
});

test("while the provider is down, sessions and keys go on", async (t) => {
  const { linklet, provider } = await start(t);
  const page = await openAs(linklet.url, "writer");
  provider.stop();
  await link(page, "Shorten").click();
  await shorten(page, "https://example.com/still");
  await openSignedIn(linklet, ADMIN_KEY);
  const newcomer = await open(`${linklet.url}/-/#/sign-in`);
  await link(newcomer, "Sign in with your work account").click();
  await sees(newcomer, "provider is not answering");
});

test("an address and the API reference hold the team, and a colleague who is not in it is told so", async (t) => {
  const { linklet } = await start(t);
  const lead = await openAs(linklet.url, "lead");
  await switchTo(lead, "press");
  await link(lead, "Clicks").click();
  await lead.waitForURL(/clicks\?team=press/);
  const [boss, writer] = [await openAs(linklet.url, "boss"), await openAs(linklet.url, "writer")];
  const asked = boss.waitForRequest("**/v1/stats?*");
  for (const page of [boss, writer]) await page.goto(lead.url());
  assert.equal((await asked).headers()["linklet-owner"], "press");
  await eventually(() => field(boss, "Team").inputValue(), "press");
  await sees(writer, "This address is for press");

  await link(lead, "API reference").click();
  await sees(lead, "Requests are made as Team Lead, in press");
  await lead.getByText("List and search your links").click();
  await button(lead, "Try it out").click();
  await button(lead, "Execute").click();
  await sees(lead.locator(".live-responses-table"), "example.com/kit");
});

test("people go by their names, and the activity is filtered by person, kind and date", async (t) => {
  const { linklet, addMember } = await start(t);
  const [writer, boss] = [await openAs(linklet.url, "writer"), await openAs(linklet.url, "boss")];
  await link(writer, "Shorten").click();
  await shorten(writer, "https://example.com/own");
  await addMember("press", "writer@example.com", "viewer");
  await sees(boss.getByRole("banner"), "Site Admin");
  await field(boss, "Owner").selectOption("Copy Writer’s own space");
  await sees(rows(boss), "In Copy Writer’s own space");

  await boss.goto(`${linklet.url}/-/#/activity`);
  await boss.reload();
  await sees(boss, "Member added: Copy Writer in press");
  assert.doesNotMatch(await boss.getByRole("main").innerText(), /[0-9a-f]{16}/);
  const events = () => boss.locator(".event-name").allInnerTexts().then((all) => all.map((text) => text.split(":")[0]));
  await field(boss, "Who").selectOption("Copy Writer");
  await eventually(events, ["Link created"]);
  await button(boss, "Remove the filter Who: Copy Writer").click();
  await field(boss, "Kind").selectOption("Members");
  await eventually(events, ["Member added", "Member added"]);
  await field(boss, "To").fill("2020-01-01");
  await sees(boss, "No such change is on record");
  await field(boss, "To").fill("2099-01-01");
  await boss.waitForURL(/to=2099/);
  await boss.reload();
  await eventually(events, ["Member added", "Member added"]);
});

test("a removal whose second step fails says that the person is removed", async (t) => {
  const { linklet } = await start(t);
  await openAs(linklet.url, "writer");
  const boss = await openAs(linklet.url, "boss");
  await boss.goto(`${linklet.url}/-/#/people`);
  await button(boss, "Remove Copy Writer").click();
  await nameOwner(boss, "Hand their own links to", "prses");
  await button(boss, "Remove").click();
  await seesAlert(boss, /^Copy Writer was removed\. The rest failed: .*prses/);
  await sees(rows(boss), "Removed");
  await field(boss, "Hand their own links to").selectOption("press");
  await button(boss, "Remove").click();
  await sees(boss, "Removed Copy Writer, and handed over");
});
