// Word between the tabs of one browser. It never holds a key, or more of a link than that it changed.

import { ROOT } from "./http.js";

/** @typedef {"change" | "signout"} News */

const channel = new BroadcastChannel(`linklet:${ROOT.pathname}`);

/** @type {(news: News, detail?: string) => void} */
export const tellOtherTabs = (news, detail) => channel.postMessage({ news, detail });

/** @type {(news: News, react: (detail?: string) => void) => void} */
export const onOtherTab = (news, react) =>
  channel.addEventListener("message", (/** @type {MessageEvent<{news: News, detail?: string}>} */ { data }) => data.news === news && react(data.detail));
