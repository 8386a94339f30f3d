// What the user is looking at. It lives in the address, so that views can be shared and Back works.

export const LABELS = { items: "Items", topics: "Topics", terms: "Terms", watches: "Watches" };
export const NOUNS = { items: "Item", topics: "Topic", terms: "Term", watches: "Watch" };
export const KINDS = Object.keys(LABELS);

/** What the user has not chosen is null. `find` searches the stories, and `search` the keys. `ahead` is in seconds. */
export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  const time = (name) => (Date.parse(given.get(name)) ? new Date(given.get(name)) : null);
  return {
    story: given.get("story") || null,
    period: given.get("period"),
    since: time("since"),
    until: time("until"),
    find: given.get("find") ?? "",
    kind: KINDS.find((kind) => kind === given.get("kind")) ?? null,
    by: given.get("by") === "forecast" ? "forecast" : null,
    segment: given.get("segment") || null,
    search: given.get("search") ?? "",
    key: given.get("key"),
    ahead: Number(given.get("ahead")) || null,
  };
}

/** The address of the present place with some changes. */
export function link(changes) {
  return `#${query({ ...readPlace(), ...changes })}`;
}

/** A list becomes a repeated parameter, and a date its ISO 8601 form. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, value instanceof Date ? value.toJSON() : value]));
}
