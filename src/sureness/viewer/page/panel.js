// The current lesion's notes, the model's opinion, the curves and the features.

import { curveChart, profileChart, spreadChart } from "./charts.js";
import { byId, html } from "./dom.js";
import { percent, rounded } from "./numbers.js";
import { currentLesion, state, watch } from "./state.js";

const ADVICE = "Click a lesion to outline it. The MIP (M) helps to find one.";

export function attachPanel() {
  watch(() => [currentLesion(), state.measures, state.measuring, state.problem], (lesion, measures, measuring) => {
    byId("notes").replaceChildren(...notes(lesion, measuring ? null : measures));
  });
  watch(() => [state.measures], (measures) => {
    byId("findings").replaceChildren(...(measures?.features ? findings(measures) : []));
  });
  watch(() => [state.measuring], (measuring) => (byId("findings").ariaBusy = measuring));
}

function notes(lesion, measures) {
  if (!lesion || state.problem) return [];
  const problem = lesion.problem ?? measures?.problem;
  const items = {
    problem: problem ? [problem] : [],
    flag: [...(lesion.flags ?? []), ...(measures?.flags ?? [])],
    plain: lesion.mask ? [] : [ADVICE, ...(state.study?.notes ?? [])],
  };
  return Object.entries(items).flatMap(([kind, texts]) => texts.map((text) => html("li", { class: kind }, text)));
}

function findings({ opinion, times, enhancement, variance, notes: remarks, among, features }) {
  const figure = (caption, values) => html("figure", {}, html("figcaption", {}, caption), curveChart(times, values));
  return [
    ...(opinion ? opinions(state.about.model, opinion) : []),
    html("h2", {}, "Curves"),
    html("div", { class: "pair" },
      figure("Enhancement (%)", enhancement.map((value) => value && 100 * value)),
      figure("Variance of enhancement", variance)),
    ...remarks.map((remark) => html("p", { class: "small" }, remark)),
    html("h2", {}, "Features"),
    html("p", { class: "small" }, among),
    html("table", {}, features.flatMap((feature, n) => [
      feature.family !== features[n - 1]?.family && html("tr", {}, html("th", { colspan: 6 }, feature.family)),
      featureRow(feature),
    ])),
  ];
}

function opinions({ classes, classifiers, prevalence, sensitivity }, opinion) {
  const rows = classifiers.map((classifier, n) => {
    const own = opinion.classifiers[n];
    return html("div", { class: "opinion" },
      html("div", {},
        html("p", { class: "name" }, classifier.name, ": ",
          html("span", { class: own.positive ? "positive" : "negative" }, `calls it ${classes[Number(own.positive)]}`)),
        html("p", {}, html("b", {}, percent(own.output)), ` likely ${classes[1]}`),
        html("p", {}, html("b", {}, percent(own.sureness)), " sure",
          html("span", { class: "small" }, classifier.corrected ? " (corrected)" : " (uncorrected)")),
        html("p", { class: "small" }, `95% bootstrap interval ${percent(own.low)} to ${percent(own.high)}`),
        html("p", { class: "small" }, `Threshold ${percent(classifier.threshold)}`)),
      profileChart(classifier, own));
  });
  const legend = `At a prevalence of ${percent(prevalence)}. Amber: this lesion. Dots: training lesions, red if ` +
    `${classes[1]}. Dashed: the threshold for ${percent(sensitivity)} sensitivity.`;
  const note = opinion.note ? [html("p", { class: "note" }, opinion.note)] : [];
  return [html("h2", {}, "Classifiers"), ...note, ...rows, html("p", { class: "small" }, legend)];
}

function featureRow({ code, name, unit, definition, value, spread, percentile }) {
  const cell = (kind, content, more = {}) => html("td", { class: kind, ...more }, content);
  const isPlaced = value !== null && spread && !spread.includes(null);
  return html("tr", { "data-feature": `${code}_${name}`, title: definition },
    cell("code", code),
    cell("name", name.replaceAll("_", " ")),
    cell("value", rounded(value), { title: value ?? "Undefined: see the notes" }),
    cell("unit", unit),
    cell("place", isPlaced && spreadChart(spread, value)),
    cell("percentile", percentile !== null && String(Math.round(percentile))));
}
