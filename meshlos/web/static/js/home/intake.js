// Bringing a scan, a set of photos or a blank table: the questions, the upload and the wait.

import { post, runJob, upload } from "../core/api.js";
import { TABLE_SIZES, catalogue, recall, remember } from "../core/catalogue.js";
import { chip, chooseFiles, more, selectField, textField, toggle } from "../core/controls.js";
import { h } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { cancelled, complain, dialogButtons, faultNote, openDialog, withProgress } from "../core/notices.js";
import { counted, times } from "../core/words.js";

export const PHOTO_TYPES = "image/*,.heic,.heif";
const AUTOMATIC = ["", "Work it out"];

export const limitText = (bytes) => (bytes >= 1e9 ? `${bytes / 1e9} GB` : `${bytes / 1e6} MB`);

export function withinLimit(files) {
  const fits = files.reduce((sum, file) => sum + file.size, 0) <= catalogue.upload_limit_bytes;
  if (!fits)
    complain(new Error(`That is past the limit of ${limitText(catalogue.upload_limit_bytes)}. Send a smaller upload.`));
  return fits;
}

export const markerFields = (options, set) => [
  textField("Black square of a card", options.marker_size, set("marker_size"), { placeholder: "60 mm" }),
  textField("Card pattern", options.marker_dict, set("marker_dict"), { placeholder: "DICT_APRILTAG_36h11" }),
];

/** `onto` is the session of an earlier table, whose ids, units and corrections are kept. */
export function bringScan(onto) {
  const others = (options, set) => [
    selectField(
      "The file’s units",
      [AUTOMATIC, ...["m", "cm", "mm", "in"].map((unit) => [unit, unit])],
      options.units,
      set("units"),
    ),
    selectField(
      "Its up axis",
      [AUTOMATIC, ...["x", "y", "z"].map((axis) => [axis, axis.toUpperCase()])],
      options.up,
      set("up"),
    ),
    toggle("Standard silhouettes for figures", options.silhouettes, set("silhouettes")),
  ];
  chooseFiles({ multiple: true }, (files) => measure({ kind: "scan", files, onto, others, options: {} }));
}

export function bringPhotos(onto) {
  chooseFiles({ accept: PHOTO_TYPES, multiple: true }, (files) => {
    const job = { kind: "photos", files, onto, others: markerFields, options: recall("cards", {}) };
    measure(job, { atOnce: Boolean(onto) });
  });
}

function measure({ kind, files, onto, others, options }, { atOnce = false } = {}) {
  let batch = null;
  const what = files.length === 1 ? files[0].name : counted(files.length, kind === "scan" ? "file" : "photo");

  function ask(fault) {
    const set = (key) => (value) => ((options[key] = value || undefined), ask(fault));
    openDialog(onto ? "Update this table" : "Measure the table", [
      faultNote(fault) || h("p.hint", what),
      !onto && sizeChoice(options.table, set("table"), "optional; fixes the scale"),
      more("More options", others(options, set)),
      dialogButtons(fault ? "Try again" : "Measure", run),
    ]);
  }

  async function run() {
    if (kind === "photos") remember("cards", { marker_size: options.marker_size, marker_dict: options.marker_dict });
    try {
      const { table } = await withProgress(`Measuring ${what}`, async (report, signal) => {
        batch ??= await upload(files, report, signal);
        return runJob({ kind, batch, options, onto: onto?.id }, report, signal);
      });
      if (onto) await onto.measuredAgain();
      else arriveAt(table);
    } catch (error) {
      if (error.status === 404) batch = null;
      if (!cancelled(error)) ask(error.message);
    }
  }

  if (withinLimit(files)) (atOnce ? run : ask)();
}

/** What the next table screen should do first. */
export const arrival = {};

export function arriveAt(table, wishes = { measured: true }, options = {}) {
  Object.assign(arrival, { table, wishes });
  go(["table", table], options);
}

const sizeChoice = (size, choose, hint) => [
  textField("Table size", size, choose, { hint, placeholder: "112 x 76 cm" }),
  h(
    ".chips.sizes",
    TABLE_SIZES.map((each) => chip(times(each), each === size, () => choose(each === size ? "" : each))),
  ),
];

export function drawTable() {
  const wanted = { name: "", size: recall("size", TABLE_SIZES[0]) };

  function ask(fault) {
    const set = (key) => (value) => ((wanted[key] = value), ask(fault));
    openDialog("Draw a table", [
      faultNote(fault),
      textField("Name", wanted.name, set("name"), { placeholder: "Club night", autocapitalize: "sentences" }),
      sizeChoice(wanted.size, set("size")),
      dialogButtons("Start drawing", create),
    ]);
  }

  async function create() {
    try {
      const { table } = await post("tables", wanted);
      remember("size", wanted.size);
      arriveAt(table, { mode: "correct" });
    } catch (error) {
      ask(error.message);
    }
  }

  ask();
}
