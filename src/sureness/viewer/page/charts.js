// The panel's small charts.

import { svg } from "./dom.js";
import { clamp } from "./numbers.js";

const [WIDTH, HEIGHT] = [170, 112];
const [LEFT, RIGHT, TOP, BOTTOM] = [30, WIDTH - 8, 7, HEIGHT - 26];

const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
const dot = (kind, cx, cy, r) => svg("circle", { class: kind, cx, cy, r });
const label = (words, x, y, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, String(words));
const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

/** Round numbers that enclose zero and the values. */
function ticks(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 4;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
  const first = Math.floor(low / step);
  const length = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length }, (_, n) => Number(((first + n) * step).toPrecision(6)));
}

/** `draw` gets the two scales, and returns the marks. */
function chart(xTicks, yTicks, xTitle, draw) {
  const x = scale(xTicks[0], xTicks.at(-1), LEFT, RIGHT);
  const y = scale(yTicks[0], yTicks.at(-1), BOTTOM, TOP);
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
    yTicks.flatMap((at) => [line("grid", LEFT, y(at), RIGHT, y(at)), label(at, LEFT - 5, y(at) + 3, "end")]),
    xTicks.map((at) => label(at, x(at), BOTTOM + 12)),
    label(xTitle, (LEFT + RIGHT) / 2, HEIGHT - 3),
    draw(x, y));
}

/** Without times, against the frame number. */
export function curveChart(times, values) {
  const points = values.map((value, n) => [times?.[n] ?? n, value]).filter(([, value]) => value !== null);
  const xTicks = ticks(times ?? [values.length - 1]).filter((at) => times || Number.isInteger(at));
  return chart(xTicks, ticks(values), times ? "Time (s)" : "Frame", (x, y) => [
    svg("polyline", { class: "curve", points: points.map(([at, value]) => `${x(at)},${y(value)}`).join(" ") }),
    ...points.map(([at, value]) => dot("point", x(at), y(value), 2.8)),
  ]);
}

/** The training cohort's repeatability profile, and on it the lesion with its interval. */
export function profileChart({ bins, lesions, threshold }, { output, low, high, sureness }) {
  const drawn = chart([0, 50, 100], [0, 50, 100], "Likelihood (%)", (xPercent, yPercent) => {
    const [x, y] = [xPercent, yPercent].map((to) => (fraction) => to(100 * fraction));
    const known = lesions.filter((lesion) => !lesion.includes(null));
    return [
      ...bins.map(([first, last, height]) =>
        svg("rect", { class: "bin", x: x(first), y: y(height), width: x(last) - x(first), height: y(0) - y(height) })),
      ...known.map(([at, height, positive]) => dot(positive ? "positive" : "negative", x(at), y(height), 1.3)),
      line("threshold", x(threshold), TOP, x(threshold), BOTTOM),
      sureness !== null && line("interval", x(low), y(sureness), x(high), y(sureness)),
      sureness !== null && dot("point", x(output), y(sureness), 4),
    ];
  });
  drawn.append(svg("text", { transform: `translate(4 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, "Sureness (%)"));
  return drawn;
}

/** A value on the cohort's range. One beyond the range sits just off its end. */
export function spreadChart([least, lower, upper, greatest], value) {
  const x = scale(least, greatest, 4, 52);
  return svg("svg", { viewBox: "0 0 56 10" },
    line("range", 4, 5, 52, 5), line("middle", x(lower), 5, x(upper), 5), dot("point", clamp(x(value), 0, 56), 5, 3.3));
}
