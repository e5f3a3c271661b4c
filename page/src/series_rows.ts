// The time line's rows for series.
import { moment, show } from "./format";
import type { Row } from "./lanes";
import { lazy } from "./sections";
import { series, type Series } from "./trace";

function seriesRow(s: Series): Row {
  const { origin, step } = series(),
    known = [...s.min, ...s.max].filter((n) => n !== null),
    height = 34;
  const top = Math.max(...known),
    least = Math.min(...known),
    bottom = least > top / 2 && least < top ? least : Math.min(least, 0);
  const y = (n: number): number => height - 2 - ((height - 6) * (n - bottom)) / (top - bottom || 1);
  return {
    label: s.label,
    note: `${show(bottom, s.unit)} to ${show(top, s.unit)}`,
    depth: 1,
    height,
    paint(p) {
      s.mean.forEach((mean, i) => {
        const from = Math.round(p.x(origin + i * step)),
          width = Math.round(p.x(origin + (i + 1) * step)) - from;
        if (mean === null || from > p.width || from + width < 0) return;
        p.pen.fillStyle = p.colours.band;
        p.pen.fillRect(from, y(s.max[i] ?? mean), width, height - 2 - y(s.max[i] ?? mean));
        p.pen.fillStyle = p.colours.accent;
        p.pen.fillRect(from, y(mean) - 0.75, width, 1.5);
      });
    },
    describe(time) {
      const i = Math.floor((time - origin) / step);
      return [
        s.label,
        `mean ${show(s.mean[i], s.unit)}, from ${show(s.min[i], s.unit)} to ${show(s.max[i], s.unit)}`,
        `in the ${show(step, "ns")} from ${moment(origin + i * step, step / 10)}`,
      ];
    },
  };
}

export const lowerRows = lazy(() => series().list.map(seriesRow));
