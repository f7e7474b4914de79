// From one photo to a verdict: the steps, and sending what was marked to be measured.

import { get, runJob, upload } from "../core/api.js";
import { TABLE_SIZES, recall, remember } from "../core/catalogue.js";
import { button, chip, chooseFiles, iconButton, input, more, row, select } from "../core/controls.js";
import { h, render } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { cancelled, complain, faultNote, withProgress } from "../core/notices.js";
import { label, spoken, times } from "../core/words.js";
import { PHOTO_TYPES, arriveAt, markerFields, withinLimit } from "../home/intake.js";
import { Marking } from "./marking.js";
import { Picture } from "./picture.js";

const KINDS = ["wall", "building", "ruin", "wood"];
const SPANS = ["25 mm", "28.5 mm", "32 mm", "40 mm", "50 mm", "60 mm"];

/** The latest marking stays, so that more can be added to it after a verdict. */
export const marking = { current: null };

export function bringPhoto(onto) {
  async function open(files) {
    const photo = await withProgress("Opening the photo", async (report, signal) => {
      const batch = await upload(files, report, signal);
      report("looking for marker cards");
      const found = await get(["uploads", batch, "photo"], { marker_dict: recall("cards", {}).marker_dict });
      signal.throwIfAborted();
      return { batch, ...found };
    });
    marking.current = new Marking(photo, onto);
    go("photo");
  }
  chooseFiles({ accept: PHOTO_TYPES }, (files) => withinLimit(files) && open(files).catch(complain));
}

export function tapsScreen(root) {
  document.title = "Mark the photo · meshlos";
  const screen = new TapsScreen(root, marking.current);
  return screen.picture.close;
}

class TapsScreen {
  constructor(root, marked) {
    Object.assign(this, { root, marked, cards: recall("cards", {}), fault: null });
    this.picture = new Picture(marked, () => this.draw());
    this.draw();
  }

  /** A handler that changes the marking, then redraws. */
  act(change) {
    return (...given) => {
      change(...given);
      this.fault = null;
      this.draw();
    };
  }

  draw() {
    const { marked, picture } = this;
    const { next, placed, marks } = marked;
    render(
      this.root,
      h(
        ".table-screen.marking",
        { class: next ? "step" : "mid" },
        h(
          "header.bar",
          iconButton("back", "Back", () => history.back()),
          h("h1", "Mark the photo"),
          h("progress", { max: marks.length || 1, value: placed.length, "aria-label": "Marks placed" }),
          iconButton(
            "undo",
            "Take back the last mark",
            this.act(() => marked.takeBack()),
            { disabled: !placed.length },
          ),
        ),
        h(
          ".stage",
          h(".canvas", { holds: picture.element }),
          h(
            ".floating",
            !picture.view.whole &&
              iconButton(
                "fit",
                "Show the whole photo",
                this.act(() => picture.view.fit()),
              ),
          ),
        ),
        h("section.sheet", h(".sheet-body.stack", { key: Boolean(next) }, next ? this.step(next) : this.review())),
      ),
    );
    picture.draw();
  }

  step(next) {
    const { marked } = this;
    const { owner } = next;
    const reshape = (kind) => this.act(() => (marked.drop(owner), marked.addPiece(kind)));
    const skip = this.act(() => marked.skip());
    const optional = owner && !owner.kind && (next.key === "top_px" || owner.role === owner.id);
    return [
      h(".prompt", { "aria-live": "polite" }, h("div", h("h2", next.title), h("p.hint", next.hint))),
      (!owner || (marked.overhead && !marked.placed.length)) && row(this.otherFrame()),
      owner?.kind &&
        h(
          ".chips",
          KINDS.map((kind) => chip(spoken(kind), kind === owner.kind, reshape(kind))),
          chip("None", false, skip),
        ),
      optional && row(button("Skip", skip)),
    ];
  }

  otherFrame() {
    const { marked } = this;
    const [frame, text] =
      marked.frame === "corners"
        ? ["span", "The corners are not in the photo"]
        : ["corners", "Use the board’s corners instead"];
    return button(
      text,
      this.act(() => marked.useFrame(frame)),
    );
  }

  review() {
    const { marked } = this;
    const untold = (owner) => marked.overhead && owner.kind;
    const setCards = (key) => (value) => remember("cards", (this.cards = { ...this.cards, [key]: value || undefined }));
    return [
      faultNote(this.fault),
      this.heights("Type each height, which the photo cannot show", marked.owners.filter(untold)),
      this.settling(),
      marked.onto ? this.moreModels() : this.moreMarks(),
      this.heights(
        "Marked so far. Drag a mark to adjust it",
        marked.owners.filter((owner) => !untold(owner)),
      ),
      !marked.onto && this.otherFrame(),
      marked.frame === "cards" && more("Marker cards", markerFields(this.cards, setCards)),
    ];
  }

  /** Where a size is needed, choosing it is the last tap. */
  settling() {
    const { frame, onto, owners, overhead } = this.marked;
    if (frame === "cards")
      return (
        owners.length > 0 &&
        button(onto ? "Update the table" : "Settle the shot", () => this.settle(), { look: "primary" })
      );
    const sizes = [...new Set([...(overhead ? SPANS : TABLE_SIZES), recall(frame)])].filter(Boolean);
    return [
      h("h2", overhead ? "Last: how wide is the shooter’s base?" : "Last: how big is that board?"),
      h(
        ".chips.sizes",
        sizes.map((size) => button(times(size), () => this.settle(size), { look: "primary" })),
        input("Another size", "", (size) => size && this.settle(size), {
          placeholder: overhead ? "Other: 6 in" : "Other: 90 x 60 cm",
          class: "chip",
        }),
      ),
    ];
  }

  moreMarks() {
    const { marked } = this;
    const heads = this.act(() => marked.headless.forEach((model) => marked.addHead(model)));
    return [
      h("h3", "Only what is marked counts. Add:"),
      h(
        ".chips",
        !marked.overhead && marked.headless.length > 0 && chip("Heads", false, heads),
        KINDS.map((kind) =>
          chip(
            spoken(kind),
            false,
            this.act(() => marked.addPiece(kind)),
          ),
        ),
        chip(
          "Model",
          false,
          this.act(() => marked.addModel()),
        ),
      ),
    ];
  }

  moreModels() {
    const { onto, owners } = this.marked;
    const unmarked = onto.scene.models.filter((model) => !owners.some((owner) => owner.id === model.id));
    const choices = [["", "Pick a model, then tap its base"], ...unmarked.map((model) => [model.id, label(model)])];
    return [
      h("h2", "Which model has moved?"),
      select(
        "Model that has moved",
        choices,
        "",
        this.act((id) => id && this.marked.addModel(id)),
      ),
    ];
  }

  heights(title, owners) {
    const { marked } = this;
    const entry = (owner) => {
      const seen = marked.pointsOf(owner, "top_px").length && !marked.overhead;
      const placeholder = seen ? "From the photo" : owner.kind ? "Height, as 3 in" : "Usual height";
      const party = ["shooter", "target"].includes(owner.role);
      return h(
        "li",
        { key: owner.id },
        h("div", h("strong", owner.id), (owner.kind || party) && h("small", spoken(owner.kind ?? owner.role))),
        !marked.onto &&
          input(`Height of ${owner.id}`, owner.height, (height) => (owner.height = height), { placeholder }),
        iconButton(
          "bin",
          `Drop ${owner.id}`,
          this.act(() => marked.drop(owner)),
          { disabled: party },
        ),
      );
    };
    return owners.length > 0 && [h("h3", title), h("ul.list.marked", owners.map(entry))];
  }

  async settle(size) {
    const { marked } = this;
    const { onto, photo, table: replaces } = marked;
    const heightless = marked.overhead && marked.owners.find((owner) => owner.kind && !owner.height);
    try {
      if (heightless) throw new Error(`Type the height of the ${heightless.kind} ${heightless.id} first.`);
      const order = {
        kind: "photos",
        batch: photo.batch,
        options: this.cards,
        taps: marked.taps(size),
        onto: onto?.id,
        replaces,
      };
      const { table } = await withProgress("Measuring the photo", (report, signal) => runJob(order, report, signal));
      if (size) remember(marked.frame, size);
      if (onto) marking.current = null;
      marked.table = table;
      arriveAt(table, onto ? { measured: true } : { shot: ["M1", "M2"] }, { replace: true });
    } catch (error) {
      if (!cancelled(error)) this.fault = error.message;
      this.draw();
      this.root.querySelector(".sheet-body").scrollTop = 0;
    }
  }
}
