// Joins the parts, and opens the first case.

import { attachCommands } from "./commands.js";
import { byId, html } from "./dom.js";
import { inTurn, reload } from "./editing.js";
import { attachMouse } from "./mouse.js";
import { attachPanel } from "./panel.js";
import { call } from "./server.js";
import { state, update } from "./state.js";
import { attachStatus } from "./status.js";
import { View } from "./view.js";
import { PLANES } from "./voxels.js";

const views = PLANES.map((plane) => new View(plane));
for (const view of views) attachMouse(view, views);
attachCommands(views);
attachPanel();
attachStatus();

try {
  update({ about: await call("start") });
  const { name, notice, notes } = state.about;
  document.title = `${name} · sureness`;
  byId("manifest").textContent = name;
  byId("notice").textContent = notice;
  byId("progress").before(...notes.map((note) => html("p", { class: "note" }, note)));
  await reload(new URLSearchParams(location.hash.slice(1)).get("id"));
  // Another tab may have changed the marks meanwhile.
  document.onvisibilitychange = () => document.hidden || inTurn(() => reload(state.id));
} catch (error) {
  update({ problem: error.message });
}
