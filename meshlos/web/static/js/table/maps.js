// Layers over the whole table: one model's sight map, and the audit of how well the game fits the terrain.

import { runJob, saveAs } from "../core/api.js";
import { button, iconButton, progressBar, row, segments, selectField } from "../core/controls.js";
import { h } from "../core/dom.js";
import { clamp, tidy } from "../core/geometry.js";
import { cancelled, faultNote } from "../core/notices.js";
import { capital, fileName } from "../core/words.js";
import { step } from "./session.js";
import { isModel } from "./things.js";

const LAYERS = [
  ["sees", "Sees"],
  ["seen", "Is seen from"],
  ["audit", "Audit"],
];
const SAMPLES = [
  [300, "300: quick"],
  [2000, "2,000"],
  [10_000, "10,000: thorough"],
];

export class Mapping {
  layer = "sees";
  storey = 0;
  samples = 2000;

  constructor(screen) {
    Object.assign(this, { screen, session: screen.session });
  }

  get size() {
    return this.found || this.layer === "audit" ? "mid" : "low";
  }

  get page() {
    return this.layer;
  }

  /** A layer shows only while it is about the table and game on the screen. */
  get found() {
    return this.result?.key === this.key() ? this.result : null;
  }

  order() {
    const { id: table, game } = this.session;
    const shared = { table, rules: game.id, ...this.screen.modes.shoot.sight };
    if (this.layer === "audit") return { kind: "audit", ...shared, samples: this.samples };
    return { kind: "map", ...shared, model: this.model?.id ?? this.place?.join(), reverse: this.layer === "seen" };
  }

  key() {
    return JSON.stringify([this.order(), this.session.state.revision]);
  }

  tap(thing, point) {
    if (this.layer === "audit") return;
    const size = this.session.scene.table.size_mm;
    if (!isModel(thing) && point.some((value, axis) => value !== clamp(value, 0, size[axis]))) return;
    if (!isModel(thing) && this.model && this.found) return; // a stray touch must not throw a map away
    [this.model, this.place] = isModel(thing) ? [thing, null] : [null, tidy(point)];
    this.run();
  }

  changed(what) {
    this.model &&= this.session.find(this.model.id);
    if (this.running && what !== "opened") this.stop();
  }

  choose(layer) {
    this.layer = layer;
    this.stop();
    if (layer !== "audit" && (this.model || this.place)) this.run();
  }

  stop() {
    this.running?.control.abort();
    this.running = this.fault = null;
    this.screen.draw();
  }

  async run() {
    this.stop();
    const [key, running] = [this.key(), { control: new AbortController(), stage: "starting", done: 0 }];
    const report = (stage, done = running.done) => (Object.assign(running, { stage, done }), this.screen.draw());
    [this.running, this.storey] = [running, 0];
    this.screen.draw();
    try {
      this.result = { ...(await runJob(this.order(), report, running.control.signal)), key };
    } catch (error) {
      if (!cancelled(error)) this.fault = error.message;
    }
    if (this.running === running) this.running = null;
    this.screen.draw();
  }

  marks() {
    const { found, place, model } = this;
    if (this.layer === "audit") {
      const worst = Math.max(...(found?.pieces.map((piece) => piece.share) ?? []));
      const tint = ({ id, share }) => [
        id,
        `color-mix(in srgb, var(--true-only) ${Math.round((100 * share) / (worst || 1))}%, white)`,
      ];
      return { fills: Object.fromEntries(found?.pieces.map(tint) ?? []) };
    }
    const at = place && this.screen.board.view.toScreen(place);
    return {
      roles: model ? { [model.id]: "shooter" } : {},
      layer: found?.layers[this.storey],
      above: at && h("circle.stand-in", { cx: at[0], cy: at[1], r: 9 }),
    };
  }

  sheet() {
    const { running, found } = this;
    return [
      segments("Layer", LAYERS, this.layer, (layer) => this.choose(layer)),
      faultNote(this.fault),
      running &&
        h(
          ".working",
          progressBar(capital(running.stage), running.done),
          button("Cancel", () => this.stop()),
        ),
      !running && (this.layer === "audit" ? this.audit(found) : this.map(found)),
    ];
  }

  map(found) {
    const again = (this.model || this.place) && button("Map it", () => this.run(), { look: "primary" });
    if (!found)
      return h(
        ".prompt",
        h("div", h("h2", "Tap a model"), h("p.hint", "Or any spot, for a standard figure there.")),
        again,
      );
    const storeys = found.layers.map((_, below) => [
      below,
      ["From above", "Under floors"][below] ?? `${below} floors down`,
    ]);
    return [
      h(
        ".prompt",
        h("h2", found.title),
        iconButton("close", "Clear the map", () => this.clear()),
      ),
      legend(found.legend),
      storeys.length > 1 &&
        segments("Storey", storeys, this.storey, (storey) => ((this.storey = storey), this.screen.draw())),
      h("p.hint", found.summary),
    ];
  }

  clear() {
    this.model = this.place = this.result = null;
    this.screen.draw();
  }

  audit(found) {
    const { game, state } = this.session;
    if (!found) {
      return [
        h("p", `How often does ${game.name} agree with true sight on this terrain, and which pieces spoil it?`),
        selectField(
          "Shots to sample",
          SAMPLES,
          this.samples,
          (samples) => ((this.samples = Number(samples)), this.screen.draw()),
        ),
        button("Audit this table", () => this.run(), { look: "primary" }),
      ];
    }
    const advised = found.pieces.filter((piece) => piece.suggested != null);
    const adopt = (pieces) =>
      this.session.edit(
        `Use the audit’s ${game.level_name}`,
        ...pieces.map(({ id, suggested }) => step("change", [id], { levels: { [game.level_key]: suggested } })),
      );
    const entry = (piece) =>
      h(
        "li",
        h("strong.share", piece.percent),
        h(
          "div",
          h("strong", piece.label),
          piece.reasons && h("small", capital(piece.reasons)),
          piece.advice && h("small", capital(piece.advice)),
        ),
        piece.suggested != null && button(`Use ${piece.suggested}`, () => adopt([piece])),
      );
    return [
      h(
        ".prompt",
        h("h2", found.title),
        iconButton("close", "Clear the audit", () => this.clear()),
      ),
      h("p.hint", found.summary),
      legend(found.legend),
      found.pieces.length > 0 && [
        h("h3", "Disagreements by piece, as a share of all shots"),
        h("ul.list.ranked", found.pieces.map(entry)),
      ],
      row(
        advised.length > 1 && button("Use them all", () => adopt(advised), { look: "primary" }),
        button(
          "CSV",
          () => saveAs(`${fileName(state.title, game.id, "audit")}.csv`, new Blob([found.csv], { type: "text/csv" })),
          { symbol: "save" },
        ),
      ),
    ];
  }

  close() {
    this.running?.control.abort();
  }
}

const legend = (entries) =>
  h(
    "ul.legend",
    entries.map(({ label, colour, pattern, percent }) =>
      h(
        "li",
        h("span.swatch", { class: pattern, style: { "--look": colour } }),
        h("span", label),
        h("strong", percent),
      ),
    ),
  );
