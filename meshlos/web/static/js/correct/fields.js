// Fields that several sheets share: bases, game levels, traits and facts.

import { ROUND_BASES } from "../core/catalogue.js";
import { button, chip, field, iconButton, input, more, selectField, textField } from "../core/controls.js";
import { h } from "../core/dom.js";
import { closeDialog, dialogButtons, openDialog } from "../core/notices.js";
import { rounded, spoken, times } from "../core/words.js";
import { factFields } from "../shoot/facts.js";
import { isPiece } from "../table/things.js";

const SHAPED = [
  "oval 60 x 35",
  "oval 75 x 42",
  "oval 90 x 52",
  "oval 105 x 70",
  "oval 120 x 92",
  "square 20",
  "square 25",
  "square 40",
  "square 50",
  "rectangle 50 x 25",
  "rectangle 100 x 50",
];
const BASES = [...ROUND_BASES.map((diameter) => `round ${diameter}`), ...SHAPED];
const OTHER = "other";

/** A base as the server reads it from text. */
function typed({ shape, diameter_mm, size_mm }) {
  const sides = shape === "round" ? [diameter_mm] : shape === "square" ? [size_mm[0]] : (size_mm ?? []);
  return `${shape} ${sides.map(rounded).join(" x ")}`.trim();
}

/** `base` is a record, or text such as "round 32"; `choose` is given text. */
export function baseField(base, choose) {
  const now = base.shape ? typed(base) : base;
  const name = (text) =>
    times(text.replace(/^([a-z]+) ([\d. x]+)$/, "$2 mm $1").replace(/^outline$/, "Its own outline"));
  const choices = [...new Set([...BASES, now])].map((text) => [text, name(text)]);
  return selectField("Base", [...choices, [OTHER, "Another size…"]], now, (text) =>
    text === OTHER ? askForBase(choose) : choose(text),
  );
}

function askForBase(choose) {
  let text = "";
  openDialog("Another base", [
    textField("Size", "", (value) => (text = value), {
      placeholder: "oval 170 x 105 mm",
      hint: "round, oval, square or rectangle",
    }),
    dialogButtons("Use it", () => (closeDialog(), text && choose(text))),
  ]);
}

export function levelField({ session, item, change, details }) {
  const { level_key: key, level_name: name } = session.game;
  if (!key) return null;
  const declared = item.levels[key];
  const level = declared ?? details.level;
  const set = (value) => () => change(`the ${name}`, { levels: { [key]: value } });
  const title = `Game ${name}`;
  return field(
    title,
    h(
      ".stepper",
      declared != null && button("Reset", set(null), { look: "plain" }),
      iconButton("minus", `Lower the ${name}`, set(level - 1), { disabled: !level }),
      h("output", { "aria-label": title, class: declared == null && "inferred" }, level ?? "–"),
      iconButton("plus", `Raise the ${name}`, set(level + 1), { disabled: level == null }),
    ),
    declared == null ? "inferred" : "declared",
  );
}

/** The traits and facts that this game reads are offered, and any others can be typed. */
export function traitFields({ session, item, change }, offered) {
  const setTraits = (traits) => change("the traits", { traits });
  const flip = (trait) =>
    setTraits(item.traits.includes(trait) ? item.traits.filter((each) => each !== trait) : [...item.traits, trait]);
  const known = session.game.facts;
  const read = Object.keys(known).filter(
    (name) => !known[name].flag && known[name].of === (isPiece(item) ? "terrain" : "models"),
  );
  const names = [...new Set([...read, ...Object.keys(item.facts)])];
  const setFact = (facts, name) => change(`the ${name}`, { facts: { [name]: facts[name] ?? null } });
  return [
    h(
      ".chips.traits",
      h("span.field-name", "Traits"),
      [...new Set([...offered, ...item.traits])].map((trait) =>
        chip(spoken(trait), item.traits.includes(trait), () => flip(trait)),
      ),
      input("Add a trait", "", (trait) => trait && setTraits([...item.traits, trait]), {
        placeholder: "Add…",
        class: "chip",
      }),
    ),
    names.length > 0 && more("Facts for the rules", factFields(known, names, item.facts, setFact)),
  ];
}
