// Learns the names of the people whom an answer mentions, so that no screen has to show an id.

/** @import { Actor } from "../types.js" */
import { account, hasRole } from "../account.js";
import { send } from "../http.js";
import { knownPeople, learnPeople } from "../known.js";

const IDS_AT_ONCE = 100;
const PATIENCE_MS = 3000;

/** A failure leaves them without names until the next answer. @param {unknown} answer */
export async function learnPeopleIn(answer) {
  const [{ turn }, ids, actors] = [account, /** @type {Set<string>} */ (new Set()), /** @type {Actor[]} */ ([])];
  JSON.stringify(answer, (name, /** @type {unknown} */ value) => {
    const id = typeof value === "string" && (name === "subject" ? /^([0-9a-f]{20})$/ : /^person:([0-9a-f]{20})$/).exec(value)?.[1];
    if (id && !knownPeople().has(id) && (name === "subject" || id !== account.me.person?.id) && name !== "ownSpace") ids.add(id);
    if (value && ["actor", "createdBy"].includes(name)) actors.push(/** @type {Actor} */ (value));
    return value;
  });
  const wanted = account.me.person || hasRole("manager") ? [...ids] : [];
  const parts = Array.from({ length: Math.ceil(wanted.length / IDS_AT_ONCE) }, (_, part) => wanted.slice(part * IDS_AT_ONCE, (part + 1) * IDS_AT_ONCE));
  const names = await Promise.all(parts.map(namesOf));
  if (turn === account.turn) learnPeople(names.flat(), actors);
}

/** @type {(ids: string[]) => Promise<[string, string | null][]>} */
const namesOf = (ids) =>
  send("GET", "/v1/people/names", { bearer: account.key, query: { ids: ids.join(",") }, patience: PATIENCE_MS }).then(
    ({ data }) => ids.map((id) => [id, data.names[id] ?? null]),
    () => [],
  );
