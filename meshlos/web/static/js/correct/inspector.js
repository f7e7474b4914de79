// The sheet for one selected model, piece or unit.

import { catalogue } from "../core/catalogue.js";
import { button, chip, field, iconButton, input, more, row, selectField, textField, tile } from "../core/controls.js";
import { h } from "../core/dom.js";
import { toast } from "../core/notices.js";
import { capital, label, millimetres, spoken } from "../core/words.js";
import { step } from "../table/session.js";
import { isModel, isPiece } from "../table/things.js";
import { baseField, levelField, traitFields } from "./fields.js";
import { Merge, Reshape, Split } from "./shaping.js";
import { FormUnit } from "./tools.js";

const TURN_DEG = 15;

export function inspector(mode, item) {
  const { session } = mode;
  const change = (what, fields) => session.edit(`Set ${what} of ${item.id}`, step("change", [item.id], fields));
  const details = mode.details?.id === item.id ? mode.details : {};
  const parts = isModel(item) ? modelParts : isPiece(item) ? pieceParts : unitParts;
  const noun = isModel(item) ? "model" : isPiece(item) ? "piece" : "unit";
  return [
    h(
      ".heading",
      h("h2", item.id),
      input("Name", item.name, (name) => change("the name", { name }), {
        placeholder: `Name this ${noun}`,
        autocapitalize: "sentences",
      }),
      iconButton("bin", noun === "unit" ? "Disband" : "Remove", () => removeItem(session, item)),
      iconButton("close", "Close", () => mode.select(null)),
    ),
    item.doubts?.length > 0 && doubts(mode, item),
    parts({ mode, session, item, change, details }),
  ];
}

async function removeItem(session, item) {
  if (await session.edit(`Remove ${item.id}`, step("remove", [item.id]))) {
    toast(`Removed ${item.id}`, { action: ["Undo", () => session.travel("undo")] });
  }
}

function doubts(mode, thing) {
  async function confirm() {
    if (!(await mode.session.edit(`Confirm ${thing.id}`, step("confirm", [thing.id])))) return;
    if (!mode.doubted.length) mode.screen.board.fit();
    mode.select(mode.doubted[0]?.id ?? null, { closeIn: true });
  }
  const other = button(isModel(thing) ? "It is terrain" : "It is a model", () => convert(mode, thing));
  return h(
    ".panel.doubts",
    thing.doubts.map((doubt) => h("p", capital(doubt))),
    row(button("Looks right", confirm, { look: "primary", symbol: "tick" }), other),
  );
}

async function convert(mode, thing) {
  const [action, list, noun] = isModel(thing) ? ["to_piece", "terrain", "terrain"] : ["to_model", "models", "a model"];
  if (await mode.session.edit(`Make ${thing.id} ${noun}`, step(action, [thing.id]))) mode.selectNewest(list);
}

function heightField({ item, change, details }) {
  const measured = details.measured_height_mm;
  const hint = measured != null && (measured === item.height_mm ? "measured" : `measured as ${millimetres(measured)}`);
  return textField("Height", millimetres(item.height_mm), (height_mm) => change("the height", { height_mm }), { hint });
}

function turnButtons({ session, item }, between) {
  const turn = (degrees) => () => session.edit(`Turn ${item.id}`, step("turn", [item.id, degrees]));
  return h(
    ".stepper",
    iconButton("anticlockwise", "Turn left", turn(TURN_DEG)),
    between,
    iconButton("clockwise", "Turn right", turn(-TURN_DEG)),
  );
}

const raise =
  ({ session, item }) =>
  (elevation_mm) =>
    session.edit(`Raise or lower ${item.id}`, step("move", [item.id], { elevation_mm }));
const elevationField = (parts) =>
  textField("Elevation", millimetres(parts.item.elevation_mm), raise(parts), { hint: "of what it stands on" });

function modelParts(parts) {
  const { mode, session, item, change, details } = parts;
  const unit = session.unitOf(item.id);
  const floors = details.landings_mm ?? [];
  const floor = (z) =>
    chip(z ? `${Math.round(z)} mm up` : "Ground", Math.abs(z - item.elevation_mm) < 3, () => raise(parts)(z));
  const optional = (name, key, placeholder) =>
    textField(
      name,
      item[key] == null ? "" : millimetres(item[key]),
      (value) => change(`the ${name.toLowerCase()}`, { [key]: value || null }),
      { placeholder },
    );
  const facing = input("Facing", Math.round(item.facing_deg), (facing_deg) => change("the facing", { facing_deg }), {
    type: "number",
  });
  return [
    baseField(item.base, (base) => change("the base", { base })),
    heightField(parts),
    levelField(parts),
    field("Facing", turnButtons(parts, facing), "degrees"),
    floors.length > 1 && field("Stands on", h(".chips", floors.map(floor))),
    field(
      "Unit",
      unit
        ? button(label(unit), () => mode.select(unit.id), { symbol: "unit" })
        : button("Form a unit", () => mode.use(new FormUnit(mode, [item.id]))),
    ),
    traitFields(parts, session.game.traits),
    more(
      "More",
      elevationField(parts),
      optional("Eye", "eye_mm", "90% of the height"),
      optional("Top of the head", "body_mm", "Its full height"),
      button("This is terrain, not a model", () => convert(mode, item)),
    ),
  ];
}

function pieceParts(parts) {
  const { mode, session, item, change } = parts;
  const kinds = [...catalogue.kinds].sort().map((kind) => [kind, spoken(kind)]);
  return [
    selectField("Kind", kinds, item.kind, (kind) => change("the kind", { kind })),
    heightField(parts),
    levelField(parts),
    h(
      ".tiles",
      tile("reshape", "Reshape", () => mode.use(new Reshape(mode, item))),
      tile("split", "Split", () => mode.use(new Split(mode, item))),
      tile("merge", "Merge", () => mode.use(new Merge(mode, item))),
    ),
    field("Turn", turnButtons(parts), "or drag the knob"),
    traitFields(parts, session.game.terrain_traits),
    more(
      "More",
      elevationField(parts),
      button("This is a model, not terrain", () => convert(mode, item)),
    ),
  ];
}

function unitParts(parts) {
  const { mode, session, item, change } = parts;
  const sides = [...new Set(["red", "blue", ...session.scene.units.map((unit) => unit.side)])].filter(Boolean);
  const setSide = (side) => change("the side", { side: side || null });
  const leader = item.leader ?? item.models[0];
  return [
    field(
      "Side",
      h(
        ".chips",
        sides.map((side) => chip(side, side === item.side, () => setSide(side === item.side ? null : side))),
        input("Another side", "", setSide, { placeholder: "Other…", class: "chip", key: item.side }),
      ),
    ),
    field(
      "Leader",
      h(
        ".chips",
        item.models.map((id) =>
          chip(label(session.find(id)), id === leader, () => change("the leader", { leader: id })),
        ),
      ),
    ),
    button("Change its models", () => mode.use(new FormUnit(mode, item.models, item.id)), { symbol: "unit" }),
    traitFields(parts, session.game.traits),
  ];
}
