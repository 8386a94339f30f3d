// What the user is looking at. It lives in the address, so that views can be shared and Back works.

export const KINDS = ["items", "topics", "terms"];

/** What the user has not chosen is null. `ahead` is in seconds, and `story` is an alert's id. */
export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  return {
    kind: KINDS.find((kind) => kind === given.get("kind")) ?? null,
    by: given.get("by") === "forecast" ? "forecast" : "rising",
    segment: given.get("segment") || null,
    search: given.get("search") ?? "",
    key: given.get("key"),
    ahead: Number(given.get("ahead")) || null,
    story: given.get("story"),
  };
}

/** The address of the present place with some changes. */
export function link(changes) {
  return `#${query({ ...readPlace(), ...changes })}`;
}

/** A list becomes a repeated parameter. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
}
