// A histogram with its percentiles and its largest values, for each measure.
import { choice, el, facts, having, link, showTip, table } from "./dom";
import { count, moment, show } from "./format";
import { abouts, groupBy, lines, type Maybe } from "./sections";
import { command, get, go, goToTime, selection, type View } from "./state";
import { values, type Value } from "./trace";

interface Figures {
  count?: number;
  min?: Maybe;
  mean?: Maybe;
  p50?: Maybe;
  p90?: Maybe;
  p99?: Maybe;
  max?: Maybe;
  value?: Maybe;
  unit?: string | null;
  lost?: Maybe;
  unmatched_begin?: number;
  unmatched_end?: number;
}
interface Bin {
  low: number;
  high: number;
  count: number;
}

const LARGEST = 8,
  MOST_LABELS = 7,
  MOST_NAMES = 100,
  ANY_NAME = "(all)";

/** Between ranks, as the analyzer has it. */
function percentile(sorted: Float64Array, share: number): Maybe {
  const rank = share * (sorted.length - 1),
    below = Math.floor(rank);
  return sorted.length ? sorted[below] + (rank - below) * (sorted[Math.ceil(rank)] - sorted[below]) : null;
}

/** From the values that the page has, each of which stands for stride. */
function narrow(chosen: Value[], stride: number, bins: Bin[]): [Figures, Bin[]] {
  const sorted = Float64Array.from(
    chosen.filter((v) => v.inSample),
    (v) => v.value,
  ).sort();
  const [min, p50, p90, p99] = [0, 0.5, 0.9, 0.99].map((share) => percentile(sorted, share));
  return [
    {
      count: sorted.length * stride,
      min,
      p50,
      p90,
      p99,
      mean: sorted.length ? sorted.reduce((a, b) => a + b) / sorted.length : null,
      max: chosen.length ? chosen.reduce((most, v) => Math.max(most, v.value), -Infinity) : null,
    },
    bins.map((bin) => ({
      ...bin,
      count: stride * sorted.filter((n) => n >= bin.low && n < bin.high).length,
    })),
  ];
}

function histogram(bins: Bin[], figures: Figures, unit: string | null): HTMLElement {
  const most = Math.max(...bins.map((bin) => bin.count), 1),
    every = Math.ceil(bins.length / MOST_LABELS);
  return el(
    "div.histogram",
    ...bins.map((bin, i) => {
      const words = [
        `${count(bin.count)} values`,
        `from ${show(bin.low, unit)} to below ${show(bin.high, unit)}`,
      ];
      const marks = (["p50", "p99"] as const).filter(
        (name) => (figures[name] ?? NaN) >= bin.low && (figures[name] ?? NaN) < bin.high,
      );
      const fill = el("div.fill", marks.length > 0 && el("span.mark", marks.join(" ")));
      const column = having(el("div.bin", fill, i % every === 0 && el("span.edge", show(bin.low, unit))), {
        role: "img",
        "aria-label": words.join(" "),
        "data-count": String(bin.count),
      });
      fill.style.height = bin.count ? `max(2px, ${(100 * bin.count) / most}%)` : "0";
      column.onpointermove = (event) => showTip(event, words);
      column.onpointerleave = (event) => showTip(event, undefined);
      return column;
    }),
  );
}

/** For the pairs that have names: the commonest, to choose from. */
function nameChoice(measure: string, list: Value[], name: string): HTMLElement | false {
  const names = [...groupBy(list, (v) => v.name)]
    .filter(([word]) => word)
    .sort((a, b) => b[1].length - a[1].length)
    .slice(0, MOST_NAMES)
    .map(([word]) => word);
  return (
    names.length > 1 &&
    /^duration\((span|process|syscall|function|irq|softirq|oncpu|runq)\)$/.test(measure) &&
    el(
      "div.tools",
      choice(`Name in ${measure}`, [ANY_NAME, ...names], name, (word) =>
        go({ [`name:${measure}`]: word === ANY_NAME ? null : word }),
      ),
      name && el("code.note", command("stats", measure, "--where", `name == ${JSON.stringify(name)}`)),
    )
  );
}

function card(measure: string): HTMLElement {
  const whole = lines<Figures[]>("stats", measure).at(0) ?? {},
    unit = whole.unit ?? null,
    range = selection();
  const { list = [], stride = 1 } = values().get(measure) ?? {},
    name = get(`name:${measure}`),
    isNarrowed = range.isNarrowed || name !== "";
  const chosen = list.filter((v) => range.has(v.pid, v.time) && (!name || v.name === name));
  if (whole.count === undefined)
    return el("section.card", el("h2", measure), facts([["of the whole report", show(whole.value, unit)]]));

  const all = lines<Bin[]>("hist", measure),
    [figures, bins] = isNarrowed ? narrow(chosen, stride, all) : [whole, all];
  const about = isNarrowed && stride > 1 ? "≈ " : "",
    unmatched = (whole.unmatched_begin ?? 0) + (whole.unmatched_end ?? 0);
  const names = ["min", "mean", "p50", "p90", "p99", "max"] as const,
    isPair = measure.startsWith("duration(");
  return el(
    "section.card",
    el("h2", measure),
    nameChoice(measure, list, name),
    facts([
      ["count", about + count(figures.count ?? 0)],
      ...names.map((figure): [string, string] => [figure, about + show(figures[figure], unit)]),
      ["unmatched in all", unmatched > 0 && count(unmatched)],
      ["⚠ lost", whole.lost !== 0 && (whole.lost ? count(whole.lost) : "some")],
    ]),
    about &&
      el("p.note", `Estimated from 1 in ${count(stride)} values. The command above gives the exact figures.`),
    el(
      "div.columns",
      histogram(bins, figures, unit),
      table(
        ["#largest", "#at", "#thread", "~name"],
        chosen.sort((a, b) => b.value - a.value).slice(0, 200),
        (v) => [
          link(show(v.value, unit), () => goToTime(v.time, isPair ? v.value : 0, v.pid)),
          moment(v.time),
          String(v.tid ?? "–"),
          v.name,
        ],
        LARGEST,
      ),
    ),
  );
}

export const distributions: View = {
  name: "distributions",
  title: "Distributions",
  isOffered: () => abouts("stats").length > 0,
  command: () => command("stats", ...abouts("stats")),
  draw: (into) => void into.append(el("div.sheet", ...abouts("stats").map(card))),
};
