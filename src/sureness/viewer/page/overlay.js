// What is drawn over an image: the cursor, outlines, the seed and box, and a scale bar.

import { currentLesion, state } from "./state.js";

const COLOURS = { current: "#ffb000", other: "#56b4e9", rejected: "#f2836b", guide: "#45c49a", text: "#dce2e8" };
const CURSOR_GAP_PX = 14;
const BARS_MM = [1, 2, 5, 10, 20, 50, 100];

export function drawOverlay(view, size) {
  const [width, height] = size.map((px) => Math.round(px * devicePixelRatio));
  const canvas = view.overlay;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, ...size);

  const { scale, origin, pxPerMm } = view.layout;
  const toPx = (places) => places.map((at, n) => origin[n % 2] + at * scale[n % 2]);
  const [first, last] = view.slices;
  const { normal } = view.plane;
  const isShown = (from, to = from) => from[normal] <= last && to[normal] >= first;
  drawScaleBar(pen, pxPerMm, size);
  if (!state.overlay && !state.draftBox) return;

  drawCursor(pen, toPx(view.middleOf(state.cursor)), size);
  for (const lesion of state.lesions) {
    if (!lesion.mask || lesion.image !== state.study.key) continue;
    const own = lesion.id === state.id;
    const colour = COLOURS[lesion.decision === "rejected" ? "rejected" : own ? "current" : "other"];
    stroke(pen, lesion.mask.edges(view.plane, first, last).map(toPx), colour, own ? 1.5 : 1);
  }
  const { seed, box: saved } = currentLesion() ?? {};
  if (seed && isShown(seed)) {
    const [x, y] = toPx(view.middleOf(seed));
    stroke(pen, [[x - 2, y, x + 2, y], [x, y - 2, x, y + 2]], "#e0245e", 1.5);
  }
  const box = state.draftBox ?? saved;
  if (box && isShown(...box)) {
    const [x0, y0, x1, y1] = toPx([...view.inPlane(box[0]), ...view.inPlane(box[1]).map((at) => at + 1)]);
    pen.setLineDash([5, 4]);
    stroke(pen, [[x0, y0, x1, y0], [x1, y0, x1, y1], [x1, y1, x0, y1], [x0, y1, x0, y0]], COLOURS.text, 1);
    pen.setLineDash([]);
  }
}

function drawCursor(pen, place, [width, height]) {
  const [x, y] = place.map((px) => Math.floor(px) + 0.5);
  const gap = CURSOR_GAP_PX;
  const arms = [[0, y, x - gap, y], [x + gap, y, width, y], [x, 0, x, y - gap], [x, y + gap, x, height]];
  stroke(pen, arms, `${COLOURS.guide}70`, 1);
}

function drawScaleBar(pen, pxPerMm, [width, height]) {
  const mm = BARS_MM.findLast((length) => length * pxPerMm <= width / 5) ?? BARS_MM[0];
  const [right, y] = [width - 10, height - 10];
  stroke(pen, [[right - mm * pxPerMm, y, right, y]], COLOURS.text, 2);
  Object.assign(pen, { fillStyle: COLOURS.text, font: "11px system-ui, sans-serif", textAlign: "right" });
  pen.fillText(`${mm} mm`, right, y - 6);
}

function stroke(pen, lines, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth, lineCap: "square" });
  pen.beginPath();
  for (const [x0, y0, x1, y1] of lines) {
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
  }
  pen.stroke();
}
