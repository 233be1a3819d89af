// The main flow in Firefox. Playwright drives only its own build, so this goes by WebDriver BiDi.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "puppeteer-core";
import { findBrowser, startSite, startWithLinks } from "../servers.js";

test("Firefox signs in, shortens, copies, edits, follows and deletes a link", { timeout: 180_000 }, async (t) => {
  const [{ linklet, key }, site] = [await startWithLinks(t), await startSite(t)];
  const browser = await launch({
    browser: "firefox",
    executablePath: findBrowser("FIREFOX", ["firefox", "firefox-esr"]),
    // Whatever it asks of other hosts by itself fails at once.
    extraPrefsFirefox: { "network.dns.disabled": true },
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  const named = (text) => page.locator(`::-p-xpath(//*[self::a or self::button][. = "${text}" or @title = "${text}"])`);
  const sees = (text) => page.waitForFunction((words) => document.body.innerText.includes(words), {}, text);
  const enter = (selector, text) => page.locator(selector).fill(text).then(() => page.keyboard.press("Enter"));

  await page.goto(`${linklet.url}/#/sign-in`);
  await enter("[name=key]", key);
  await named("Shorten a link").click();
  await enter("[name=longUrl]", `${site}/spring`);
  await page.waitForFunction(() => document.querySelector(".qr img")?.naturalWidth > 0);
  await named("Copy").click();
  await sees("Copied");

  await named("Links").click();
  await named("Edit").click();
  await enter("dialog [name=longUrl]", `${site}/summer`);
  await sees("Saved");
  const [{ code }] = (await linklet.api("GET", "urls", { key })).items;
  await page.goto(`${linklet.url}/${code}`);
  await sees("/summer");

  await page.goto(`${linklet.url}/#/links`);
  await named("Delete").click();
  await named("Delete link").click();
  await sees("No links yet");
  assert.deepEqual([await linklet.visit(code), errors], [410, []]);
});
