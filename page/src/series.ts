// Any series beside any other in time, or one against the other.
import uPlot from "uplot";
import { choice, colour, el, facts } from "./dom";
import { moment, show } from "./format";
import type { Maybe } from "./sections";
import { command, get, go, selection, type View } from "./state";
import { series, type Series } from "./trace";

const NONE = "(none)",
  SCALES = ["values", "deviations"],
  LAYOUTS = ["over time", "one against the other"];

function chosen(): Series[] {
  const { list } = series(),
    named = (name: string): Series | undefined => list.find((s) => s.label === get(name));
  return [named("a") ?? list[0], get("b") === NONE ? undefined : (named("b") ?? list.at(1))].filter(
    (s) => s !== undefined,
  );
}

function moments(figures: Maybe[]): [mean: number, stddev: number] {
  const known = figures.filter((n) => n !== null),
    mean = known.reduce((sum, n) => sum + n, 0) / known.length;
  return [mean, Math.sqrt(known.reduce((sum, n) => sum + (n - mean) ** 2, 0) / (known.length - 1))];
}

function deviations(figures: Maybe[]): Maybe[] {
  const [mean, stddev] = moments(figures);
  return figures.map((n) => (n === null ? null : (n - mean) / stddev || 0));
}

function axis(
  label: string | undefined,
  spell: (n: number, step: number) => string,
  more: uPlot.Axis,
): uPlot.Axis {
  return {
    label,
    stroke: colour("faint"),
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
    values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => spell(tick, step)),
    ...more,
  };
}

function draw(into: HTMLElement): () => void {
  const { origin, step, list } = series(),
    pair = chosen(),
    { from, to, process } = selection(),
    labels = list.map((s) => s.label);
  const deviates = get("scale") === SCALES[1],
    isScatter = get("layout") === LAYOUTS[1] && pair.length > 1;
  const places = pair[0].mean
    .map((_, i) => i)
    .filter((i) => origin + (i + 1) * step > from && origin + i * step < to);
  const raw = pair.map((s) => places.map((i) => s.mean[i])),
    shown = deviates ? raw.map(deviations) : raw;
  const spell =
    (i: number) =>
    (n: Maybe): string =>
      deviates && n !== null ? `${show(n)} σ` : show(n, pair[i].unit);
  const points = places.flatMap((_, i) =>
    shown.every((s) => s[i] !== null) ? [shown.map((s) => s[i] ?? 0)] : [],
  );
  const [xs, ys] = [0, 1].map((i) => deviations(points.map((point) => point[i])));
  const correlation =
    xs.reduce<number>((sum, x, i) => sum + (x ?? 0) * (ys[i] ?? 0), 0) / (points.length - 1);
  const bothVary = [0, 1].every((i) => points.some((point) => point[i] !== points[0][i]));
  const chart = el("div.chart"),
    inks = [colour("accent"), colour("path")];
  into.append(
    el(
      "div.sheet",
      el(
        "div.tools",
        choice("First", labels, pair[0].label, (a) => go({ a })),
        choice("Second", [NONE, ...labels], pair.at(1)?.label ?? NONE, (b) => go({ b })),
        choice("As", SCALES, get("scale"), (scale) => go({ scale })),
        choice("Shown", LAYOUTS, get("layout"), (layout) => go({ layout })),
      ),
      chart,
      facts([
        ...pair.map((s, i): [string, string] => [
          `mean of ${s.label}`,
          show(raw[i].some((n) => n !== null) ? moments(raw[i])[0] : null, s.unit),
        ]),
        ["correlation", pair.length > 1 && points.length > 2 && (bothVary ? correlation.toFixed(2) : "–")],
      ]),
      el(
        "p.note",
        `Each point is the mean of ${show(step, "ns")}; the time line also has the extremes. Drag to select a range.`,
        process && " Series are of all processes.",
      ),
    ),
  );

  const size = { width: chart.clientWidth, height: Math.max(260, Math.min(460, innerHeight - 330)) };
  const scaleOf = (i: number): string =>
    deviates || !i || (pair[0].unit === pair[1].unit && pair[0].unit) ? "y" : "other";
  points.sort((a, b) => a[0] - b[0]);
  const plot = isScatter
    ? new uPlot(
        {
          ...size,
          scales: { x: { time: false } },
          cursor: { drag: { x: false } },
          series: [
            { label: pair[0].label, value: (_, n) => spell(0)(n) },
            {
              label: pair[1].label,
              value: (_, n) => spell(1)(n),
              stroke: inks[0],
              paths: () => null,
              points: { show: true, size: 6, fill: inks[0] },
            },
          ],
          axes: [axis(pair[0].label, spell(0), { space: 90 }), axis(pair[1].label, spell(1), { size: 90 })],
        },
        [points.map((point) => point[0]), points.map((point) => point[1])],
        chart,
      )
    : new uPlot(
        {
          ...size,
          scales: { x: { time: false } },
          cursor: { drag: { setScale: false } },
          series: [
            { label: "time", value: (_, n: Maybe) => (n === null ? "–" : moment(n, step / 10)) },
            ...pair.map((s, i): uPlot.Series => ({
              label: s.label,
              stroke: inks[i],
              width: 2,
              dash: i ? [6, 3] : [],
              scale: scaleOf(i),
              value: (_, n) => spell(i)(n),
            })),
          ],
          axes: [
            axis(undefined, moment, { space: 90 }),
            ...pair.flatMap((_, i) =>
              i && scaleOf(i) === "y"
                ? []
                : [
                    axis(undefined, spell(i), {
                      scale: scaleOf(i),
                      size: 90,
                      ...(i && { side: 1, stroke: inks[1], grid: { show: false } }),
                    }),
                  ],
            ),
          ],
          hooks: {
            setSelect: [
              (p) =>
                p.select.width > 4 &&
                setTimeout(() =>
                  go({
                    from: Math.floor(p.posToVal(p.select.left, "x")),
                    to: Math.ceil(p.posToVal(p.select.left + p.select.width, "x")),
                  }),
                ),
            ],
          },
        },
        [places.map((i) => origin + i * step), ...shown],
        chart,
      );
  return () => plot.destroy();
}

export const seriesView: View = {
  name: "series",
  title: "Series",
  isOffered: () => series().list.length > 0,
  draw,
  command: () => command("plot", ...new Set(chosen().map((s) => s.measure)), "--every", `${series().step}ns`),
};
