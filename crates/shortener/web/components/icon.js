// Line icons on a grid of 24. They are decoration: whatever holds one also has a name.

const SVG = "http://www.w3.org/2000/svg";
const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";

const PATHS = {
  alert: `${RING}M12 7.5V13m0 3.5v.01`,
  back: "M19 12H5m6-6-6 6 6 6",
  bars: "M6 19v-6m6 6V5m6 14v-9",
  block: `${RING}M5.6 5.6l12.8 12.8`,
  calendar: "M6 5h12a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2m-2 5h16M8 3v4m8-4v4",
  check: "m5 12.5 4.5 4.5L19 7.5",
  close: "m7 7 10 10M17 7 7 17",
  copy: "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2M5 15a2 2 0 0 1-1-2V6a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1",
  dots: "M4 12a1 1 0 1 0 2 0a1 1 0 1 0-2 0m7 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0m7 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  edit: "m4 20 1-4.5L16 4.5a2.5 2.5 0 0 1 3.5 3.5L8.5 19zM14 6.5l3.5 3.5",
  erase: "M9 20h11M9 20l-5-5L14 5l7 7-8 8M9 10l7 7",
  filter: "M4 6h16M7 12h10m-7 6h4",
  key: "M3 15.5a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M10.8 12.2 20 3m-3.5 3.5 3 3",
  leadsTo: "M5 5v6a3 3 0 0 0 3 3h11m-4-4 4 4-4 4",
  link: "M9 7H7a5 5 0 0 0 0 10h2m6-10h2a5 5 0 0 1 0 10h-2M8 12h8",
  pause: `${RING}M10 9v6m4-6v6`,
  person: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M5 20a7 5.5 0 0 1 14 0",
  play: `${RING}M10.5 9v6l4.5-3z`,
  plus: "M12 5v14M5 12h14",
  restore: "M4 5v5h5M4.5 10A8 8 0 1 1 4 14",
  search: "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0m12 5 4.5 4.5",
  signOut: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4m5-12 4 4-4 4m4-4H9",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13m-8 4v5m4-5v5",
  unblock: `${RING}m5 .5 3 3 5-6.5`,
  up: "M12 19V5m-6 6 6-6 6 6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
