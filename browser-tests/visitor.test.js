// The pages that the server renders, and the API reference.

import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, heading, link, open, sees } from "./browser.js";
import { ADMIN_KEY, startBehindProxy, startLinklet, startSite } from "./servers.js";

test("a preview shows where a link leads, and goes there only when asked", async (t) => {
  const [linklet, site] = [await startLinklet(t), await startSite(t)];
  const { shortUrl } = await linklet.create(ADMIN_KEY, { longUrl: `${site}/spring` });
  const page = await open(`${shortUrl}+`);
  await sees(page, `${site}/spring`);
  assert.equal(page.url(), `${shortUrl}+`);
  await link(page, "Go there").click();
  await heading(page, "/spring").waitFor();
});

test("an unknown link and a deleted one each get a page", async (t) => {
  const linklet = await startLinklet(t);
  await linklet.create(ADMIN_KEY, { longUrl: "example.com", alias: "over" });
  await linklet.api("DELETE", "urls/over", { key: ADMIN_KEY });
  const page = await open("about:blank");
  for (const [code, status] of [["never", 404], ["over", 410]]) {
    assert.equal((await page.goto(`${linklet.url}/${code}`)).status(), status);
    await sees(page, String(status));
    await page.getByRole("heading").waitFor();
  }
});

for (const [where, start] of [["at the root", startLinklet], ["below a path", (t) => startBehindProxy(t, "/go")]]) {
  test(`the API reference ${where} lists every operation, and asks no other host`, async (t) => {
    const linklet = await start(t);
    const { paths } = await linklet.api("GET", "openapi.json");
    const summaries = Object.values(paths).flatMap(Object.values).map(({ summary }) => summary);
    assert.ok(summaries.includes("Create a link"));

    const page = await open(`${linklet.url}/`);
    await link(page, "API reference").click();
    await eventually(async () => {
      const text = await page.locator("body").innerText();
      return summaries.filter((summary) => !text.includes(summary));
    }, []);
  });
}
