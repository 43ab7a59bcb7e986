#!/usr/bin/env node
// Writes src/records.d.ts from the schemas, as plugins/formats/json.cpp turns records into JSON.
// With --check, only says whether that file is current.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const target = new URL("src/records.d.ts", import.meta.url);
const schemas = ["rpc/schema/api.capnp", "tools/dashboard/server/schema/dashboard.capnp"];
const noDiscriminant = "65535";
const served = `status browse show why nodes queues demand holders allowed watch output insight
  access control scale controlNodes`.split(/\s+/);

// capnp's own JSON cannot hold a schema's default values, but its text differs only in spelling.
function parseCapnpText(text) {
  const tokens = /"((?:[^"\\]|\\.)*)"|(\w+) =|[()]|<[^>]*>|[\w.+-]+/g;
  const respell = (token, string, field) =>
    field ? `"${field}":` : ({ "(": "{", ")": "}" }[token] ?? JSON.stringify(string ?? token));
  return JSON.parse(text.replace(tokens, respell));
}

function readSchemas() {
  const options = { cwd: root, env: { ...process.env, PWD: root }, maxBuffer: 1 << 28 };
  const input = execFileSync("capnp", ["compile", "-I.", "-o-", ...schemas], options);
  const include = execFileSync("pkg-config", ["--variable=includedir", "capnp"]).toString().trim();
  const convert = ["convert", "binary:text", `${include}/capnp/schema.capnp`];
  const text = execFileSync("capnp", [...convert, "CodeGeneratorRequest"], { ...options, input });
  return new Map(parseCapnpText(text.toString()).nodes.map((node) => [node.id, node]));
}

const nodes = readSchemas();
const declarations = new Map();

const nameOf = (node) => node.displayName.slice(Number(node.displayNamePrefixLength));
const capitalized = (name) => name[0].toUpperCase() + name.slice(1);
const fieldsOf = (type) => nodes.get(type.struct.typeId).struct.fields ?? [];
const has = (item, mark) => item.annotations?.some(({ id }) => nameOf(nodes.get(id)) === mark);

function typeOf(type) {
  if (type.struct ?? type.enum) return declare(nodes.get((type.struct ?? type.enum).typeId));
  if (type.list) return `${typeOf(type.list.elementType)}[]`;
  if ("text" in type || "data" in type) return "string";
  return "bool" in type ? "boolean" : "number";
}

function presentTypeOf(field) {
  const { type } = field.slot;
  if (has(field, "time")) return "string";
  if (!has(field, "object")) return typeOf(type);
  const entry = type.list.elementType;
  const [key, ...rest] = fieldsOf(entry);
  const value = rest.length === 1 ? fieldTypeOf(rest[0]) : `Omit<${typeOf(entry)}, "${key.name}">`;
  return `Record<string, ${value}>`;
}

function fieldTypeOf(field) {
  return presentTypeOf(field) + (has(field, "optional") || has(field, "shared") ? " | null" : "");
}

function structBody(fields) {
  const common = fields.filter((field) => field.discriminantValue === noDiscriminant);
  const members = fields.filter((field) => !common.includes(field));
  const own = common.filter((field) => !has(field, "flatten"));
  const lines = own.map((field) => `  ${field.name}: ${fieldTypeOf(field)};\n`);
  const parts = common.filter((field) => !own.includes(field)).map(presentTypeOf);
  if (own.length > 0) parts.push(`{\n${lines.join("")}}`);
  if (members.length > 0) {
    const choices = members.map(
      (field) => `  | ({ type: "${capitalized(field.name)}" } & ${presentTypeOf(field)})\n`,
    );
    parts.push(`(\n${choices.join("")})`);
  }
  return parts.join(" & ") || "object";
}

function enumBody(node) {
  const spell = has(node, "capitalized") ? capitalized : String;
  return node.enum.enumerants.map(({ name }) => `"${spell(name)}"`).join(" | ");
}

function declare(node) {
  // The event of that name would hide the browser's own.
  const name = nameOf(node) === "Event" ? "LogEvent" : nameOf(node);
  if (!declarations.has(name)) {
    declarations.set(name, "");
    declarations.set(name, node.enum ? enumBody(node) : structBody(node.struct.fields ?? []));
  }
  return name;
}

const onlyField = (struct) => fieldTypeOf(nodes.get(struct).struct.fields[0]);
const methods = [...nodes.values()]
  .flatMap((node) => node.interface?.methods ?? [])
  .filter(({ name }) => served.includes(name))
  .map(({ name, paramStructType, resultStructType }) => {
    const [request, reply] = [paramStructType, resultStructType].map(onlyField);
    return `  ${name}: { request: ${request}; reply: ${reply} };\n`;
  });
for (const node of nodes.values()) {
  if (/^History(Request|Reply)$/.test(nameOf(node))) declare(node);
}
declarations.set("RpcMethods", `{\n${methods.sort().join("")}}`);

const text = [...declarations.keys()]
  .sort()
  .map((name) => `\nexport type ${name} = ${declarations.get(name)};\n`)
  .reduce((all, one) => all + one, "// Generated from the schemas by write-record-types.js.\n");

if (!process.argv.includes("--check")) {
  writeFileSync(target, text);
} else if (readFileSync(target, "utf8") !== text) {
  console.error("src/records.d.ts is stale. Run tools/dashboard/write-record-types.js.");
  process.exitCode = 1;
}
