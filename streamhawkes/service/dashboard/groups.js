// The groups of keys that move together, and which group sets off which.

import { byId, el, fill } from "./dom.js";
import { brief, count, mean, period } from "./format.js";
import { keyLink } from "./rows.js";

const MEMBERS = 5;
const TARGETS = 3;

export function showGroups({ snapshot, kind }) {
  const groups = snapshot.groups.filter((group) => group.kind === kind).toSorted((a, b) => a.key - b.key);
  const about = groups.length
    ? `These ${kind} move together. The bars show how many more events directly follow 100 events in a group.`
    : `No groups of ${kind} for now. They appear when knowing which ${kind} follow each other makes the model better.`;
  fill(
    byId("groups"),
    el("h2", { id: "groups-title" }, "What sets off what"),
    el("p", {}, about),
    el(
      "div",
      { class: "cards" },
      groups.map((group) => card(snapshot, group)),
    ),
  );
}

/** Links to a group's busiest members, but for one. */
export function memberLinks({ kind, members, titles }, most, except = null) {
  const links = members.map((key, index) => key !== except && keyLink(kind, key, titles[index] || key));
  return links.filter(Boolean).slice(0, most);
}

function card(snapshot, group) {
  const members = memberLinks(group, MEMBERS);
  const others = group.size > members.length && el("span", {}, `and ${count(group.size - members.length)} more`);
  const halfLife = brief(Number(group.half_life_seconds.toPrecision(2)));
  return el(
    "article",
    { class: "card" },
    el("h3", {}, `Group ${group.key}`),
    el(
      "p",
      { class: "note" },
      `About ${mean(group.forecast)} events in the next ${period(snapshot.horizon_seconds)}. Half of an event's effect comes within ${halfLife}.`,
    ),
    el("div", { class: "chips" }, members, others),
    el(
      "ul",
      {},
      group.excites.slice(0, TARGETS).map((target) => effect(group, target)),
    ),
  );
}

function effect(source, { group, events }) {
  const bar = el(
    "svg",
    { "aria-hidden": "true" },
    el("rect", { width: `${Math.min(100 * events, 100)}%`, height: "100%" }),
  );
  return el(
    "li",
    {},
    el("span", {}, group === source.key ? "→ itself" : `→ group ${group}`),
    bar,
    el("b", {}, count(100 * events)),
  );
}
