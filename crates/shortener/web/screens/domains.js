// Every domain, for an admin.

import { account } from "../account.js";
import { isDefault, listDomains } from "../api/domains.js";
import { AUDIENCES } from "../components/audience-field.js";
import { button, iconButton } from "../components/button.js";
import { confirmRemoval, openDomainEditor } from "../components/domain-dialogs.js";
import { icon } from "../components/icon.js";
import { empty, failed, loading } from "../components/states.js";
import { fill, h, refill, rowsOf } from "../dom.js";
import { knownDomains } from "../known.js";
import { ownerName } from "../names.js";
import { listRoute } from "../routes.js";
import { view, watch } from "../views.js";

export function screen() {
  const rows = h("ul", { class: "card rows", "aria-label": "Domains" });
  const end = h("div", { class: "list-end" }, loading());
  const showRows = rowsOf(rows, domainRow);
  const load = () => listDomains().then(draw, (error) => fill(end, failed(error, load)));

  function draw() {
    const hosts = knownDomains()?.map(({ host }) => host);
    if (!hosts) return;
    showRows(hosts);
    const advice = `All links are on ${new URL(account.me.publicUrl).host}. On another domain, the same name can be another link.`;
    fill(end, hosts.length < 2 && empty("link", "No other domains yet", advice));
  }

  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Domains"),
      button("New domain", { class: "button primary", onclick: () => openDomainEditor() }, "plus"),
    ),
    view(rows, "domains", draw),
    end,
  );
  return { title: "Domains", content: watch(content, "stale", load), ready: load() };
}

/** @param {string} host */
function domainRow(host) {
  const row = h("li", { class: "row" });
  /** @type {(label: string, text: string | null | undefined) => HTMLElement | false} */
  const fact = (label, text) => Boolean(text) && h("span", { class: "clipped" }, `${label} ${text}`);
  return view(row, "domains", () => {
    const domain = knownDomains()?.find((it) => it.host === host);
    if (!domain) return;
    refill(row,
      h("div", { class: "row-text" },
        h("div", { class: "row-name" }, h("span", { class: "clipped" }, host), isDefault(domain) && h("span", { class: "badge" }, "Default"), domain.audience !== "public" && h("span", { class: "badge" }, "Internal")),
        h("p", { class: "facts" },
          fact("For", domain.owners ? domain.owners.map(ownerName).join(", ") || "admins only" : "everyone"),
          fact("Opened by", domain.audience === "public" ? null : AUDIENCES[domain.audience].toLowerCase()),
          fact("Also at", [...domain.otherHosts, ...domain.formerHosts].join(", ")),
          fact("Home page", domain.homeUrl),
          fact("Unknown links go to", domain.notFoundUrl),
          fact("Ended links go to", domain.goneUrl),
          fact("Shown to visitors as", domain.visitorPages?.name),
          fact("QR codes in", domain.qrStyle && `${domain.qrStyle.color}${domain.qrStyle.logo ? ", with a logo" : ""}`),
          fact("Opens an app on", [domain.appleAppSiteAssociation && "iOS", domain.assetLinks && "Android"].filter(Boolean).join(" and ")),
        ),
      ),
      h("a", { class: "clicks", href: listRoute({ owner: "*", domain: host }), "aria-label": `Links on ${host}` }, icon("link"), "Links"),
      h("div", { class: "row-actions" },
        iconButton("Edit", host, { "data-control": "edit", onclick: () => openDomainEditor(domain) }, "edit"),
        !isDefault(domain) && iconButton("Remove", host, { "data-control": "remove", onclick: () => confirmRemoval(domain) }, "trash"),
      ),
    );
  });
}
