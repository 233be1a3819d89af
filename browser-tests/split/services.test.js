// The page on split services with MongoDB and Redis. A Rust test starts those, and then runs this.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  button, comeBack, eventually, field, heading, link, openMore, openSignedIn, rows, sees, shorten,
} from "../browser.js";
import { ADMIN_KEY, clientOf } from "../servers.js";

test("blocking, topping up and revoking reach the other processes", async () => {
  const [first, second] = process.env.SHORTENERS.split(" ").map(clientOf);
  const redirectors = process.env.REDIRECTORS.split(" ").map(clientOf);
  const visits = (code) => Promise.all(redirectors.map((redirector) => redirector.visit(code)));
  const key = await first.issueKey("ada", { allowance: "1/year" });
  const [admin, holder] = [await openSignedIn(first, ADMIN_KEY), await openSignedIn(second, key)];

  await link(holder, "Shorten").click();
  const code = (await shorten(holder, "https://example.com/a")).split("/").pop();
  assert.deepEqual(await visits(code), [302, 302]);
  await field(holder, "Long URL").fill("example.com/b");
  await button(holder, "Shorten").click();
  await sees(holder, "allowance has 0 links left");

  await openMore(admin, "Keys");
  await button(admin, "Edit the key of ada").click();
  await field(admin, "Top-up").fill("5");
  await button(admin, "Save").click();
  await sees(admin, "5 left");
  await button(holder, "Shorten").click();
  await sees(holder, "4 links left");

  await link(admin, "Links of ada").click();
  await button(admin, `Block ${code}`).click();
  await button(admin, "Block link").click();
  await eventually(() => visits(code), [410, 410]);
  await link(holder, "Links").click();
  await sees(rows(holder), "Blocked by an admin");

  await openMore(admin, "Keys");
  await button(admin, "Revoke the key of ada").click();
  await button(admin, "Revoke key").click();
  await eventually(() => comeBack(holder).then(() => heading(holder, "Your key no longer works").count()), 1);
});
