// Figures as people read them.
import type { Maybe } from "./sections";

const SCALES: Record<string, [number, string][]> = {
  ns: [
    [3600e9, " h"],
    [60e9, " min"],
    [1e9, " s"],
    [1e6, " ms"],
    [1e3, " µs"],
    [1, " ns"],
  ],
  bytes: [
    [2 ** 40, " TiB"],
    [2 ** 30, " GiB"],
    [2 ** 20, " MiB"],
    [2 ** 10, " KiB"],
    [1, " B"],
  ],
  "": [
    [1e12, " T"],
    [1e9, " G"],
    [1e6, " M"],
  ],
};

export function count(n: number): string {
  return n.toLocaleString("en-US", { maximumFractionDigits: 0 });
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(Math.abs(share) < 0.0995 && share ? 1 : 0)}%`;
}

export function signed(share: Maybe): string {
  return share === null
    ? "–"
    : `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(Math.abs(share) < 10 ? 1 : 0)}%`;
}

export function show(n: Maybe | undefined, unit: string | null = null): string {
  if (n === null || n === undefined) return "–";
  if (unit === "ns/s") return percent(n / 1e9);
  if (unit?.endsWith("/s")) return `${show(n, unit.slice(0, -2))}/s`;
  const isKnown = unit === "ns" || unit === "bytes",
    scales = SCALES[isKnown ? unit : ""];
  const [size, word] = scales.find(([least]) => Math.abs(n) >= least) ?? [
    1,
    isKnown && n ? scales[scales.length - 1][1] : "",
  ];
  const digits = Math.abs(n / size) >= 1000 ? count(n / size) : String(Number((n / size).toPrecision(3)));
  return digits + word + (isKnown || !unit ? "" : ` ${unit}`);
}

/** In seconds, with digits enough to tell times that are so far apart. */
export function moment(ns: number, step = 1000): string {
  return `${(ns / 1e9).toFixed(Math.min(9, Math.max(0, Math.ceil(9 - Math.log10(step) - 1e-9))))} s`;
}

/** As one word of a shell's command. */
export function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
