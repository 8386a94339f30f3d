// The state of the service: the connection, notices, and what stands in for the board while there are no events.

import { byId, el, fill, isolated } from "./dom.js";
import { count, moment, plural } from "./format.js";

const LONG_LAG_SECONDS = 10; // a shorter lag comes and goes, and a notice of it would make the page jump
const PLAY_AGAIN = "To play it again, start the service anew, without --state or with an empty folder for it.";
const CONNECTIONS = {
  connecting: ["Connecting"],
  paused: ["Paused"],
  lost: ["Disconnected", "bad"],
  locked: ["Locked"],
};

/** `status` is undefined until the first has come. `refusal` is the service's reason for a lost connection. */
export function showStatus(connection, status, refusal) {
  const [label, tone] = CONNECTIONS[connection] ?? sourceState(status);
  const time = status?.at && el("time", {}, `${moment(status.at, status.timezone, 1)} ${status.timezone}`);
  fill(byId("connection"), el("b", { class: tone }, label), time);
  fill(byId("pause"), connection === "paused" ? "Resume" : "Pause");
  fill(byId("notices"), notices(connection, status, refusal));
  byId("pause").hidden = !status || connection === "lost";
  byId("sign-in").hidden = connection !== "locked";
  byId("sign-out").hidden = !status?.needs_token;
  byId("empty").hidden = status?.events !== 0 || status.rejected + status.skipped > 0;
  showUnused(status ?? { events: 0, rejected: 0, skipped: 0, rejections: [] });
}

function sourceState(status) {
  if (status.backlog == null) return ["Source unreachable", "bad"];
  if (status.ended) return ["Ended"];
  if (status.catching_up) return ["Catching up"];
  if (status.silent) return ["No recent events", "bad"];
  if (status.snapshot_age_seconds > LONG_LAG_SECONDS) return ["Delayed", "bad"];
  return status.events ? ["Live", "good"] : ["Waiting for events"];
}

// Screen readers speak a notice whenever it changes, so none holds a running figure.
function notices(connection, status, refusal) {
  const notice = (title, text, tone = "") => el("p", { class: `notice ${tone}` }, el("b", {}, title), " ", text);
  if (connection === "locked") return [];
  if (refusal) return [notice("The service refuses this view:", refusal, "bad")];
  if (connection === "lost") {
    const meanwhile = status ? "These are the last figures that came." : "Check that the service is running.";
    return [notice("The service does not answer.", `${meanwhile} The page keeps trying.`, "bad")];
  }
  if (!status) return [notice("Waiting for the service.", "Its very first start can take a minute.")];
  const isBehind = status.catching_up && status.backlog != null && status.lag_seconds > LONG_LAG_SECONDS;
  const isWarming = status.warming && status.events > 0 && !status.silent;
  const latest = status.silent && `${moment(status.latest, status.timezone, 60)} ${status.timezone}`;
  return [
    status.problems.map((problem) => notice("The service reports a problem:", problem, "bad")),
    status.ended && notice("The log has ended.", `These are its last figures. ${PLAY_AGAIN}`),
    status.silent && notice("The feed is silent.", `Its newest event is from ${latest}.`, "bad"),
    isBehind && notice("Catching up.", "The figures are behind the source until its backlog is read."),
    isWarming && notice("Warming up.", "Counts are right, but too little has been seen to know what is usual."),
  ];
}

/** The records that gave no event. The reasons open by themselves if there is nothing else to see. */
function showUnused({ events, rejected, skipped, rejections }) {
  const box = byId("unused");
  const wasHidden = box.hidden;
  box.hidden = !rejected && (events > 0 || !skipped);
  if (wasHidden) box.open = !events;
  const records = (number) => plural(count(number), "record");
  const unexplained = rejections.reduce((left, each) => left - each.count, rejected);
  const totals = [rejected && `${records(rejected)} rejected`, skipped && `${records(skipped)} skipped`];
  fill(box.firstElementChild, !events && "No usable events: ", totals.filter(Boolean).join(", "));
  fill(
    byId("reasons"),
    rejections.map((each) => el("li", {}, `${records(each.count)}: `, isolated(each.reason))),
    unexplained > 0 && el("li", {}, `${records(unexplained)}: rejected in an earlier run, which kept no reasons`),
    skipped > 0 && el("li", {}, `${records(skipped)}: left out by a filter, repeated, or without an item and a text`),
  );
}
