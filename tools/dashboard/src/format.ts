// Numbers, times and users' text, as the pages show them.

import type { Resources } from "./records";

const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export const number = (value: number): string => decimal.format(value);

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count > 0 && count <= 1 ? "" : "s"}`;
}

export function bytes(count: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  const scaled = count / 1024 ** power;
  return `${number(Number(scaled.toFixed(scaled < 100 ? 1 : 0)))} ${units[power]}`;
}

export function amount(resource: string, value: number): string {
  return resource === "memory" ? bytes(value) : number(value);
}

export function resourceName(resource: string): string {
  return (
    new Map(Object.entries({ gpu: "GPUs", cpu: "CPUs", memory: "Memory" })).get(resource) ??
    resource
  );
}

export function resourcesText({ gpu, cpu, memory, ...custom }: Resources): string {
  const parts = [
    gpu > 0 && counted(gpu, "GPU"),
    cpu > 0 && counted(cpu, "CPU"),
    memory > 0 && bytes(memory),
    ...Object.entries(custom).map(([name, count]) => `${number(count)} ${name}`),
  ];
  return parts.filter(Boolean).join(" · ") || "nothing";
}

export function duration(ms: number): string {
  const seconds = Math.floor(Math.max(ms, 0) / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const rest = (count: number, unit: string) => (count > 0 ? ` ${count}${unit}` : "");
  if (hours >= 24) return `${Math.floor(hours / 24)}d${rest(hours % 24, "h")}`;
  if (hours > 0) return `${hours}h${rest(minutes % 60, "m")}`;
  return minutes > 0 ? `${minutes}m${rest(seconds % 60, "s")}` : `${seconds}s`;
}

/** As "2026-03-01 14:05:09", in the browser's time zone. */
export function dateTime(time: string | number): string {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", " ");
}

/** Leaves the date out if it is today's. */
export function shortTime(time: string | number): string {
  return dateTime(time).replace(dateTime(Date.now()).slice(0, 11), "");
}

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const podName = (pod: { role: string; index: number }): string => `${pod.role}-${pod.index}`;

/** Spells out control characters and the marks that would reorder the text around them. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** As a shell would take it. */
export function commandText(words: string[]): string {
  const quoted = (word: string) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return printable(words.map(quoted).join(" "));
}

export function labelTexts(labels: Record<string, string>): string[] {
  return Object.entries(labels).map(([name, value]) => `${name}=${value}`);
}

export const sum = (values: number[]): number => values.reduce((all, one) => all + one, 0);
