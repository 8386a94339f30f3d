// The groups of keys that move together, and which group sets off which.

import { byId, el, fill, isolated, svg } from "./dom.js";
import { count, mean, period, roughly } from "./format.js";
import { keyLink, nameOf } from "./rows.js";

const MEMBERS = 5;
const TARGETS = 3;
const LEAST_EFFECT = 0.05; // events that one event directly sets off

/** A group of one key that sets off only itself says no more than that key's cascade size. */
export function showGroups({ snapshot, status, kind }) {
  const groups = snapshot.groups.filter((group) => group.kind === kind && group.members.length);
  const cards = groups
    .toSorted((a, b) => a.key - b.key)
    .map((group) => ({ group, effects: effectsOf(group, groups) }))
    .filter(({ group, effects }) => effects.some(({ target }) => target !== group || group.size > 1))
    .map(({ group, effects }) => card(snapshot, group, effects));
  byId("groups").hidden = !cards.length || status.stale;
  fill(byId("group-cards"), cards);
}

/** Links to a group's busiest members, but for one. */
export function memberLinks(group, most, except = null) {
  const link = (key, index) => key !== except && keyLink({ kind: group.kind, key }, memberName(group, index));
  return group.members.map(link).filter(Boolean).slice(0, most);
}

function effectsOf(group, groups) {
  return group.excites
    .map(({ group: key, events }) => ({ target: groups.find((each) => each.key === key), events }))
    .filter(({ target, events }) => target && events >= LEAST_EFFECT)
    .slice(0, TARGETS);
}

function memberName({ kind, members, titles }, index) {
  return nameOf(kind, { key: members[index], title: titles[index] });
}

/** A group is named after its busiest member. */
function groupName(group) {
  const others = group.size > 1 && el("span", {}, `\u00a0and ${count(group.size - 1)} more`);
  return [isolated(memberName(group, 0)), others];
}

function card(snapshot, group, effects) {
  const forecast = `About ${mean(group.forecast)} events in the next ${period(snapshot.horizon_seconds)}.`;
  const halfLife = roughly(group.half_life_seconds);
  const lines = effects.map((each) => effect(group, each));
  return el(
    "article",
    { class: "card" },
    el("h3", { class: "group-name" }, groupName(group)),
    el("p", { class: "note" }, `${forecast} Half of an event's effect comes within ${halfLife}.`),
    el("div", { class: "chips" }, memberLinks(group, MEMBERS)),
    el("ul", {}, lines),
  );
}

function effect(source, { target, events }) {
  const bar = svg("rect", { width: `${Math.min(100 * events, 100)}%`, height: "100%" });
  return el(
    "li",
    {},
    el("span", { class: "group-name" }, "→\u00a0", target === source ? "itself" : groupName(target)),
    svg("svg", { "aria-hidden": "true" }, bar),
    el("b", {}, count(100 * events)),
  );
}
