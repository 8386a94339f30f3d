// What the user is looking at. It lives in the address, so that views can be shared and Back works.

export const KINDS = ["items", "topics", "terms"];

/** `kind`, `segment` and `key` are null where the user has not chosen. */
export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  return {
    kind: KINDS.find((kind) => kind === given.get("kind")) ?? null,
    by: given.get("by") === "forecast" ? "forecast" : "rising",
    segment: given.get("segment") || null,
    search: given.get("search") ?? "",
    key: given.get("key"),
  };
}

/** The address of the present place with some changes. */
export function link(changes) {
  return `#${query({ ...readPlace(), ...changes })}`;
}

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}
