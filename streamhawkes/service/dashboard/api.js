// Shows /openapi.json: each endpoint with its parameters and answers, and then the shapes that those name.

import { byId, el, fill } from "./dom.js";
import { request } from "./service.js";

function endpoint(method, path, { description, parameters = [], requestBody, responses }) {
  const given = parameters.map(({ name, required, schema }) => field(name, schema, required));
  const answers = Object.entries(responses).map(([status, each]) => row(status, contentType(each), each.description));
  return entry(`${method.toUpperCase()} ${path}`, description, null, [
    table("Parameters", given),
    table("Body", requestBody ? [row("JSON", contentType(requestBody), requestBody.description)] : []),
    table("Answers", answers),
  ]);
}

function shape([name, { description, properties = {} }]) {
  const fields = Object.entries(properties).map((property) => field(...property));
  return entry(name, description, name, [table("Fields", fields)]);
}

function entry(title, description, id, tables) {
  const summary = el("summary", {}, el("code", {}, title), el("span", {}, prose(description)));
  return el("details", { class: "card", id }, summary, tables);
}

/** What is between backticks is code. */
function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));
}

function table(title, rows) {
  return rows.length > 0 && el("section", {}, el("h3", {}, title), el("table", {}, rows));
}

function row(name, type, about) {
  return el("tr", {}, el("th", { scope: "row" }, el("code", {}, name)), el("td", {}, type), el("td", {}, prose(about)));
}

function field(name, schema, isRequired) {
  const usual = String(schema.default ?? "") && `Default: ${schema.default}.`;
  return row(name, typeOf(schema), [isRequired && "Required.", schema.description, usual].filter(Boolean).join(" "));
}

function contentType({ content = {} }) {
  return Object.entries(content).flatMap(([type, { schema }]) => (type.endsWith("json") ? typeOf(schema) : type));
}

/** As a flat list of words and links. */
function typeOf({ $ref, anyOf, items, enum: values, const: only, format, type, minimum, maximum }) {
  const name = $ref?.split("/").at(-1);
  if (name) return [el("a", { href: `#${name}` }, name)];
  if (anyOf) return anyOf.flatMap((each) => [" or ", ...typeOf(each)]).slice(1);
  if (items) return ["list of ", ...typeOf(items)];
  return [values?.join(", ") ?? only ?? format ?? type ?? "any", maximum != null && minimum != null && `, ${minimum} to ${maximum}`];
}

function openNamed() {
  byId(location.hash.slice(1))?.setAttribute("open", "");
}

const { status, body } = await request("openapi.json");
if (status === 200) {
  const endpoints = Object.entries(body.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => endpoint(method, path, operation)),
  );
  const shapes = Object.entries(body.components.schemas).sort(([a], [b]) => a.localeCompare(b)).map(shape);
  fill(byId("api"), el("h2", {}, `Endpoints of version ${body.info.version}`), endpoints, el("h2", {}, "Shapes"), shapes);
} else {
  const why = status === 401 ? "Sign in on the dashboard first." : "The service does not answer.";
  fill(byId("api"), el("p", { class: "notice bad" }, why));
}
addEventListener("hashchange", openNamed);
openNamed();
