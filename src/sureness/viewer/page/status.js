// The case list, and the text around the images.

import { byId, html, setText } from "./dom.js";
import { afterEdits } from "./editing.js";
import { openCase } from "./loading.js";
import { rounded } from "./numbers.js";
import { state, watch } from "./state.js";

export function attachStatus() {
  watch(() => [state.cases, state.id], showCases);
  watch(() => [state.id], () => byId("cases").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" }));
  watch(() => [state.volume, state.cursor, state.frame], showPosition);
  watch(() => [state.tool], (tool) => (byId("views").dataset.tool = tool));
  watch(() => [state.loading], (loading) => (byId("views").ariaBusy = loading));
  watch(() => [state.message ?? (state.adding ? "Click the next lesion, or draw its box. Esc cancels." : "")], (text) => {
    Object.assign(byId("message"), { textContent: text, hidden: !text });
  });
  watch(() => [state.volume, state.problem], (volume, problem) => {
    Object.assign(byId("curtain"), {
      textContent: problem ? `This cannot be shown.\n\n${problem}` : "Reading the study…",
      className: problem ? "problem" : "",
      hidden: Boolean(volume),
    });
  });
}

const buttons = new Map(); // kept by id, so that a refresh between press and release loses no click

function showCases(cases, current) {
  const list = byId("cases");
  const wanted = cases.map(({ id, added, state: word }) => {
    if (!buttons.has(id)) buttons.set(id, caseButton(id, added));
    const button = buttons.get(id);
    button.ariaCurrent = id === current;
    showState(button.lastChild, word);
    return button;
  });
  if (wanted.length !== list.children.length || wanted.some((button, n) => button !== list.children[n])) {
    list.replaceChildren(...wanted);
  }
  const decided = cases.filter((one) => ["accepted", "rejected"].includes(one.state));
  setText(byId("progress"), `${decided.length} of ${cases.length} decided`);
  setText(byId("lesion"), current ?? "");
  showState(byId("state"), cases.find(({ id }) => id === current)?.state ?? "");
}

function caseButton(id, added) {
  const parts = [html("span", { class: "name" }, id), html("span", {})];
  const button = html("button", { class: added ? "added" : "", title: id }, parts);
  button.onclick = () => afterEdits(() => openCase(id));
  return button;
}

function showState(element, word) {
  element.dataset.state = word;
  setText(element, word);
}

function showPosition(volume, cursor, frame) {
  setText(byId("frame-name"), volume ? frameName(volume) + (frame === volume.frame ? "" : " …") : "");
  setText(byId("readout"), volume ? `${position(cursor)}     Value ${rounded(volume.at(cursor))}` : "");
  Object.assign(byId("frame"), { max: (state.study?.frames ?? 2) - 1, value: frame, disabled: !volume });
}

function frameName({ frame, baseline }) {
  if (frame === 0) return "Pre-contrast";
  const { times, frames } = state.study;
  return `Post ${frame} of ${frames - 1}${times ? `, ${Math.round(times[frame])} s` : ""}${baseline ? ", subtracted" : ""}`;
}

function position(voxel) {
  const [right, anterior, superior] = state.study.toRas(voxel);
  return `LPS ${[-right, -anterior, superior].map((mm) => mm.toFixed(1)).join(", ")} mm`;
}
