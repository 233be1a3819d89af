// Statistics, and QR codes for print.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, comeBack, downloaded, eventually, field, hold, link, open, openSignedIn, openTab, PHONE_SCREEN, region, sees,
  seesError, signIn,
} from "./browser.js";
import { ADMIN_KEY, startLinklet, startWithLinks } from "./servers.js";

const PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) Mobile/15E148 Safari/604.1";
const top = (page, name) => region(page, name).locator("li > :not(.percent)").allInnerTexts();
const chartOf = (page, words) => page.getByRole("img", { name: `Bar chart of ${words}` }).waitFor();

/** `spring` has 8 clicks at 23:30 UTC on 10 March 2021, and 4 on 3 March. `other` has one, and no tag. */
async function startWithHistory(t) {
  const linklet = await startLinklet(t, { STATS_RETENTION: "forever" });
  const day = Date.parse("2021-03-10") / 86_400_000;
  const referrers = Object.fromEntries([..."abcdefghij"].map((name) => [`r${name}.example`, 1]));
  const line = (code, tags, buckets) => JSON.stringify({
    link: {
      code, id: code, version: 1, isAlias: true, longUrl: "https://example.com/", tags, owner: "admin", createdAt: "2021-01-01T00:00:00Z",
      disabled: false, blocked: false, requires: [], stats: { clicks: 20 }, buckets,
    },
  });
  const body = [
    '{"linklet":{"format":1}}',
    line("spring", ["print"], [[day - 7, { counts: { q40: 4 } }], [day, { counts: { q94: 8, ...referrers } }]]),
    line("other", [], [[day + 1, { counts: { q40: 1 } }]]),
  ].join("\n");
  const answer = await fetch(`${linklet.url}/v1/import`, { method: "POST", headers: { authorization: `Bearer ${ADMIN_KEY}` }, body });
  assert.equal((await answer.json()).created, 2);
  return linklet;
}

test("clicks show in the list, the chart and the top lists", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring" });
  const countTo = (total) => eventually(async () => (await linklet.api("GET", "stats", { key })).clicks, total);
  await linklet.visit("spring", { "user-agent": "curl/8" });
  await linklet.visit("spring", { "user-agent": PHONE, referer: "https://news.example/today" });
  await linklet.visit("spring", { "user-agent": PHONE, referer: "https://news.example/" });
  await linklet.visit("spring", { "user-agent": PHONE });
  await countTo(3);

  const page = await openSignedIn(linklet, key);
  await page.getByRole("link", { name: /^3 clicks/ }).click();
  await chartOf(page, "3 clicks in the last 30 days");
  assert.deepEqual(await page.locator(".totals dt + dd").allInnerTexts(), ["3", "1", "1"]);
  assert.deepEqual(await top(page, "Referrers"), ["news.example", "2", "Direct", "1"]);
  assert.deepEqual([await top(page, "Devices"), await top(page, "Systems")], [["Mobile", "3"], ["iOS", "3"]]);

  await button(page, "7 days").click();
  await chartOf(page, "3 clicks in the last 7 days");
  await page.locator(".bar").first().hover();
  await sees(page, /clicks? on \w{3} \d/);
  await linklet.visit("spring", { "user-agent": PHONE });
  await countTo(4);
  await comeBack(page);
  await chartOf(page, "4 clicks in the last 7 days");
});

test("the overview goes by the viewer's days, and its address can be shared", async (t) => {
  const linklet = await startWithHistory(t);
  const page = await openSignedIn(linklet, ADMIN_KEY, { ...PHONE_SCREEN, timezoneId: "Europe/Berlin" });
  await link(page, "Clicks").click();
  await chartOf(page, "0 clicks in the last 30 days");
  await button(page, "Dates and time zone").click();
  await button(page, "Filters").click();
  await field(page, "From").fill("2021-03-11");
  await field(page, "To").fill("2021-03-17");
  await chartOf(page, "9 clicks in Mar 11, 2021 – Mar 17, 2021");
  await sees(page, "None in the 7 days before");

  const slow = await hold(page, "GET", "**/v1/stats?*");
  await field(page, "Tag").fill("nothing");
  await slow.arrived;
  await field(page, "Tag").fill("Print");
  await field(page, "To").fill("2021-03-18");
  await sees(page, "100% more than in the 8 days before");
  const late = page.waitForResponse("**/v1/stats?tag=nothing*");
  await slow.pass();
  await (await late).finished();
  assert.deepEqual(await top(page, "Top links"), [`${new URL((await linklet.api("GET", "me")).publicUrl).host}/spring`, "8"]);
  assert.equal((await top(page, "Referrers")).length, 16);
  await button(page, "Show 2 more").click();
  assert.equal((await top(page, "Referrers")).length, 20);
  assert.match(String(await downloaded(page, button(page, "Download the chart as CSV"))), /2021-03-11T00:00:00\+01:00,8,0/);

  const other = await openTab(page);
  await signIn(other, ADMIN_KEY);
  await chartOf(other, "8 clicks in Mar 11, 2021 – Mar 18, 2021");
  await region(other, "Top links").getByRole("button", { name: /spring$/ }).click();
  await sees(other, "In all time it has had 20 clicks");
  await chartOf(other, "8 clicks in Mar 11, 2021 – Mar 18, 2021");
});

test("QR codes come in a size, and a tag's as one archive", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "spring", tags: ["print"] });
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await act(page, "QR codes");
  await field(page, "Tag to print").fill("prnt");
  await button(page, "Download as ZIP").click();
  await seesError(page, "Tag to print", /on none of these links/);
  await field(page, "Tag to print").fill("print");
  assert.ok((await downloaded(page, button(page, "Download as ZIP"))).includes("spring.png"));

  await page.goto(`${linklet.url}/#/links/spring`);
  await button(page, "More choices").click();
  await field(page, "Size").fill("500");
  assert.equal((await downloaded(page, button(page, "Download"))).readUInt32BE(16), 500);
});

test("a report shows shares, narrows to a tag or a link by a click, and goes by the chosen time zone", async (t) => {
  const linklet = await startWithHistory(t);
  const page = await openSignedIn(linklet, ADMIN_KEY);
  await page.goto(`${linklet.url}/#/clicks?from=2021-03-03&to=2021-03-11`);
  await chartOf(page, "13 clicks");
  assert.deepEqual(await region(page, "Top links").locator(".percent").allInnerTexts(), ["92%", "8%"]);

  await button(region(page, "Top tags"), "print").click();
  await chartOf(page, "12 clicks");
  await page.goBack();
  await chartOf(page, "13 clicks");
  await region(page, "Top links").getByRole("button", { name: /other$/ }).click();
  await chartOf(page, "1 click ");
  await page.reload();
  await link(page, "Open the link’s page").waitFor();
  await button(page, "Remove the filter Link: other").click();

  await field(page, "To").fill("2021-03-10");
  await chartOf(page, "12 clicks");
  await field(page, "Time zone").selectOption("Asia/Tokyo");
  await chartOf(page, "4 clicks");
  const colleague = await open(page.url(), { timezoneId: "America/New_York" });
  await signIn(colleague, ADMIN_KEY);
  await chartOf(colleague, "4 clicks");
  await sees(colleague, "in the time zone Asia/Tokyo");
});
