// Who changed a link, with a way to put each change back.

/** @import { HistoryEvent } from "../types.js" */
import { getHistory } from "../api/links.js";
import { fill, h } from "../dom.js";
import { dateAndTime } from "../format.js";
import { isManaged, knownLink, topicOf } from "../known.js";
import { view, watch } from "../views.js";
import { button } from "./button.js";
import { stepsBack } from "./changes.js";
import { eventList } from "./event-list.js";
import { mayChange } from "./link-actions.js";
import { confirmPutBack } from "./link-dialogs.js";
import { capital } from "../wording.js";

/** @param {string} ref */
export function linkHistory(ref) {
  const list = eventList((query) => getHistory(ref, query), ({ type }) => [capital(type.replace("link.", ""))], putBack);

  /** @param {HistoryEvent} event */
  function putBack(event) {
    if (event.type !== "link.updated") return false;
    const slot = h("div", { class: "buttons" });
    return view(slot, topicOf(ref), () => {
      const link = knownLink(ref);
      if (!isManaged(link) || !mayChange(link) || link.state === "deleted") return fill(slot);
      const label = `Put back the change of ${dateAndTime(event.at)}`;
      const isPossible = Object.keys(stepsBack(link, event)).length > 0;
      fill(slot, isPossible && button("Put back", { "aria-label": label, onclick: () => confirmPutBack(link, event) }, "restore"));
    });
  }

  list.load();
  return watch(h("section", { class: "section history", "aria-label": "History" }, h("h2", {}, "History"), list.element), topicOf(ref), () => list.load());
}
