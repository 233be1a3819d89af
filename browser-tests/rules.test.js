// Starts, limits, passwords, rules and campaigns: for the owner, and for the visitor.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  act, button, eventually, field, heading, hold, link, lookUp, loseAnswer, open, openSignedIn, openTab, paste, PHONE_SCREEN,
  region, sees, seesAlert, seesError, seesQrCode, shorten, signIn,
} from "./browser.js";
import { listen, startSite, startWithLinks } from "./servers.js";

const group = (page, name) => page.getByRole("group", { name, exact: true });
const unfold = (page, summary) => page.getByText(summary, { exact: true }).click();

test("a one-time link with a password is made on a phone, and lets one visitor through", async (t) => {
  const [{ linklet, key }, site] = [await startWithLinks(t), await startSite(t)];
  const page = await openSignedIn(linklet, key, PHONE_SCREEN);
  await page.goto(`${linklet.url}/#/`);
  await unfold(page, "Options");
  await field(page, "Alias").fill("docs/plan");
  await field(page, "Forward the path").check();
  await unfold(page, "Start, limit and password");
  await field(page, "Visit limit").fill("one");
  await field(page, "Password").fill("sesame");
  await field(page, "Long URL").fill(`${site}/plan`);
  await unfold(page, "Options");
  await button(page, "Shorten").click();
  await seesError(page, "Visit limit", /whole number/);
  await field(page, "Visit limit").fill("1");
  assert.ok(await field(page, "Ask visitors to press a button").isChecked());
  await loseAnswer(page, "POST", "**/v1/urls");
  await button(page, "Shorten").click();
  await seesAlert(page, "safe to repeat");
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage])), /sesame/);
  const shortUrl = await shorten(page, `${site}/plan`);
  await sees(page, "1 of 1 visit left");
  assert.equal(await field(page, "Password").inputValue(), "");

  const visitor = await open(`${shortUrl}/may`, PHONE_SCREEN);
  await field(visitor, "Password").fill("wrong");
  await button(visitor, "Continue").click();
  await seesAlert(visitor, "That password is wrong");
  await field(visitor, "Password").fill("sesame");
  await visitor.keyboard.press("Enter");
  await heading(visitor, "/plan/may").waitFor();
  assert.equal((await visitor.goto(shortUrl)).status(), 410);

  await lookUp(page, "docs/plan");
  await sees(page, "Used up");
  await button(page, "Edit").click();
  await field(page.getByRole("dialog"), "Visit limit").fill("3");
  await field(page.getByRole("dialog"), "Ask visitors to press a button").check();
  await field(page, "Remove the password").check();
  await button(page, "Save").click();
  await sees(page, "2 of 3 visits left");
  await visitor.reload();
  await button(visitor, "Continue").click();
  await heading(visitor, "/plan").waitFor();
});

test("a link that has not started says so, and has its QR code", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "launch", startsAt: "2099-01-01T10:00:30Z" });
  const page = await openSignedIn(linklet, key, { timezoneId: "Europe/Berlin" });
  await page.goto(`${linklet.url}/#/links/launch`);
  await sees(page, "Not started");
  await seesQrCode(page);
  await button(page, "Edit").click();
  assert.equal(await field(page, "Start").inputValue(), "2099-01-01T11:00");
  await field(page, "Fallback URL").fill("example.com/soon");
  await button(page, "Save").click();
  await sees(page, "Fallback → https://example.com/soon");
  assert.equal((await linklet.api("GET", "urls/launch", { key })).startsAt, "2099-01-01T10:00:30Z");
});

test("rules are tried before they are saved, and another tab's change is not lost", async (t) => {
  const { linklet, key } = await startWithLinks(t, { alias: "app" });
  const page = await openSignedIn(linklet, key);
  await page.goto(`${linklet.url}/#/links/app`);
  await act(page, "Rules");
  const trial = region(page, "Try a visitor");
  await sees(trial, "No rule matches");
  await button(page, "Add a rule").click();
  await field(group(page, "Rule 1"), "Add a condition").selectOption("Languages");
  await page.keyboard.type("german");
  await field(group(page, "Rule 1"), "Goes to").fill("example.de");
  await button(page, "Add a rule").click();
  await field(group(page, "Rule 2"), "Add a condition").selectOption("Systems");
  await field(group(page, "Rule 2"), "iOS").check();
  await field(group(page, "Rule 2"), "Goes to").fill("apps.example/ios");
  await button(page, "Save").click();
  await seesAlert(group(page, "Rule 1"), "Each language must be a tag");
  await field(group(page, "Rule 1"), "Languages").fill("de");
  await field(trial, "System").selectOption("iOS");
  await sees(trial, "Rule 2 sends this visitor to https://apps.example/ios");

  const slow = await hold(page, "POST", "**/test");
  await field(trial, "Language").fill("de-AT");
  await slow.arrived;
  await sees(trial, "Working it out");
  await button(page, "Move up Rule 2").click();
  await sees(trial, "Rule 1 sends this visitor to https://apps.example/ios");
  const late = page.waitForResponse("**/test");
  await slow.pass();
  await (await late).finished();

  const other = await openTab(page, `${linklet.url}/#/sign-in`);
  await signIn(other, key);
  await other.goto(`${linklet.url}/#/links/app`);
  await act(other, "Rules");
  await button(other, "Add a share").click();
  await field(group(other, "Share 1"), "Goes to").fill("example.com/b");
  await button(other, "Save").click();
  await link(other, "https://example.com/b").waitFor();
  await sees(trial, "https://apps.example/ios");

  await button(page, "Save").click();
  await seesAlert(page, "its rules or its split");
  await button(page, "Save").click();
  await sees(other, "Rule 1: iOS → https://apps.example/ios");
  await sees(other, "Rule 2: speaking de → https://example.de/");
  await link(page, "https://example.com/b").waitFor();
});

test("the campaign fields change their own parameters, and no other byte", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await openSignedIn(linklet, key);
  await page.goto(`${linklet.url}/#/`);
  await unfold(page, "Options");
  await unfold(page, "Campaign (UTM)");
  const url = (query) => `https://example.com/a%2fb?x=1+2%2c&&flag${query}#top?utm_term=no`;
  await field(page, "Long URL").fill(url("&utm_source=old+one&z=%7E"));
  assert.equal(await field(page, "Source").inputValue(), "old one");
  await field(page, "Source").fill("news & more");
  await field(page, "Medium").fill("email");
  assert.equal(await field(page, "Long URL").inputValue(), url("&utm_source=news%20%26%20more&z=%7E&utm_medium=email"));
  await field(page, "Source").clear();
  await shorten(page, url("&z=%7E&utm_medium=email"));
});

test("a campaign outlasts a pasted URL and reaches every target, and the result and the look-up show the split", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  const page = await openSignedIn(linklet, key);
  await page.goto(`${linklet.url}/#/`);
  await unfold(page, "Options");
  await unfold(page, "Campaign (UTM)");
  await field(page, "Source").fill("poster");
  await paste(page, "Long URL", "https://example.com/wrong?utm_term=theirs");
  await paste(page, "Long URL", "https://example.com/a");
  assert.deepEqual([await field(page, "Source").inputValue(), await field(page, "Term").inputValue()], ["poster", ""]);

  await field(page, "Alias").fill("ab");
  await field(page, "Forward the path").check();
  await unfold(page, "Rules and split");
  for (const name of ["share", "share", "rule"]) await button(page, `Add a ${name}`).click();
  await sees(page, "visitors go to its shares instead");
  await field(group(page, "Share 2"), "Goes to").fill("example.com/b?utm_source=own");
  await field(group(page, "Share 2"), "Weight").clear();
  await field(group(page, "Rule 1"), "Goes to").fill("example.com/ios");
  await button(page, "Shorten").click();
  await seesAlert(group(page, "Share 2"), "Give its weight as a whole number");
  await field(group(page, "Share 2"), "Weight").fill("3");
  await button(page, "Shorten").click();
  await seesAlert(group(page, "Rule 1"), "It needs a condition. Choose one under “Add a condition”.");
  await field(group(page, "Rule 1"), "Add a condition").selectOption("Systems");
  await field(group(page, "Rule 1"), "iOS").check();
  await button(page, "Shorten").click();

  const shown = (scope) => scope.locator(".destination > :is(a, .share)").allInnerTexts();
  await eventually(() => shown(region(page, "Your short link")), ["https://example.com/a?utm_source=poster", "25%", "https://example.com/b?utm_source=own", "75%"]);
  await sees(region(page, "Your short link"), "Rule 1: iOS → https://example.com/ios?utm_source=poster");
  assert.equal(await page.locator(".item").count(), 0);

  await page.goto(`${linklet.url}/#/links`);
  await button(page, "Edit ab").click();
  await paste(page, "Destination", "https://example.com/c");
  await field(page, "Source").fill("flyer");
  await button(page, "Save").click();
  await sees(page, "Saved ab");
  const stranger = await open(linklet.url);
  await lookUp(stranger, "ab/x/y");
  await eventually(() => shown(stranger), ["https://example.com/a/x/y?utm_source=flyer", "25%", "https://example.com/b/x/y?utm_source=own", "75%"]);
  await sees(stranger, "Some visitors are sent elsewhere");
});

test("two one-time links in a row both ask first, and a double click on Continue arrives, with scripts off, for that visitor alone", async (t) => {
  const { linklet, key } = await startWithLinks(t);
  // The target is slow, so the first post is answered while its page is still shown.
  const waiting = [];
  const site = await listen(t, (_, response) => {
    waiting.push(response);
    if (waiting.length > 1) response.setHeader("content-type", "text/html").end('<link rel="icon" href="data:,"><h1>Arrived</h1>');
  });
  const page = await openSignedIn(linklet, key);
  await page.goto(`${linklet.url}/#/`);
  let shortUrl;
  for (const name of ["first", "second"]) {
    await unfold(page, "Options");
    if (name === "first") await unfold(page, "Start, limit and password");
    await field(page, "Visit limit").fill("1");
    shortUrl = await shorten(page, `${site}/${name}`);
    await sees(region(page, "Your short link"), "Asks first");
  }

  const [visitor, other] = [await open(shortUrl, { javaScriptEnabled: false }), await open(shortUrl)];
  const { x, y } = await button(visitor, "Continue").boundingBox();
  await visitor.mouse.click(x + 10, y + 10);
  await eventually(() => waiting.length, 1);
  await visitor.mouse.click(x + 10, y + 10, { clickCount: 2 });
  await heading(visitor, "Arrived").waitFor();
  await button(other, "Continue").click();
  await heading(other, "This link has ended").waitFor();
});
