// A table: the board, and beside or below it a sheet that belongs to the current mode.
//
// A mode has `sheet()`, `marks()` for the board, `size` ("low" or "mid") and a `page` that changes when the sheet
// should start afresh. It may have `tap` and `grab`, which take (thing, point, all things there), and
// `changed(what)`, `escape()` and `close()`.

import { catalogue } from "../core/catalogue.js";
import { button, iconButton, select } from "../core/controls.js";
import { h, render } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go } from "../core/navigation.js";
import { faultNote } from "../core/notices.js";
import { Correcting } from "../correct/mode.js";
import { arrival } from "../home/intake.js";
import { Shooting } from "../shoot/mode.js";
import { About } from "./about.js";
import { Board } from "./board.js";
import { Mapping } from "./maps.js";
import { Session } from "./session.js";

const MODES = [
  ["shoot", "Shoot", "shoot", Shooting],
  ["correct", "Edit", "edit", Correcting],
  ["maps", "Maps", "map", Mapping],
  ["about", "Table", "table", About],
];
const PULL_PX = 24;

export function tableScreen(root, id) {
  const screen = new TableScreen(root, id);
  return () => screen.close();
}

class TableScreen {
  constructor(root, id) {
    this.root = root;
    this.wishes = arrival.table === id ? arrival.wishes : {};
    arrival.table = null;
    this.name = this.wishes.mode ?? "shoot";
    this.pulled = null; // the sheet's size, where the player has chosen it
    this.session = new Session(id, (what) => this.changed(what));
    this.session.justMeasured = Boolean(this.wishes.measured);
    this.board = new Board(
      this.session,
      () => this.mode,
      () => this.draw(),
    );
    this.modes = Object.fromEntries(MODES.map(([name, , , Mode]) => [name, new Mode(this)]));
    document.onkeydown = (event) => this.key(event);
  }

  get mode() {
    return this.modes[this.name];
  }

  open(name) {
    [this.name, this.pulled] = [name, null];
    this.mode.changed?.("opened");
    this.draw();
    return this.mode;
  }

  changed(what) {
    if (this.session.state && what !== "link") for (const mode of Object.values(this.modes)) mode.changed?.(what);
    this.draw();
  }

  close() {
    document.onkeydown = null;
    for (const part of [this.session, this.board, ...Object.values(this.modes)]) part.close?.();
  }

  key(event) {
    if (!this.session.state || event.target.closest("input, select, dialog")) return;
    const way = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
    if (way && (event.ctrlKey || event.metaKey)) this.session.travel(way);
    else if (event.key === "Escape") this.mode.escape?.();
  }

  draw() {
    const { state, fault } = this.session;
    if (!state)
      return render(
        this.root,
        fault &&
          h(
            ".lost.stack",
            faultNote(fault.message),
            button("All tables", () => go("tables")),
          ),
      );
    document.title = `${state.title} · meshlos`;
    if (this.mode.size !== this.size) [this.size, this.pulled] = [this.mode.size, null];
    render(
      this.root,
      h(
        ".table-screen",
        { class: this.pulled ?? this.size },
        this.header(),
        h(
          ".stage",
          h(".canvas", { holds: this.board.element }),
          this.stageButtons(),
          fault && h(".offline", faultNote(fault.message)),
        ),
        h(
          "section.sheet",
          this.handle(),
          h(".sheet-body.stack", { key: `${this.name} ${this.mode.page}` }, this.mode.sheet()),
        ),
        h(
          "nav.tabs",
          MODES.map((mode) => this.tab(mode)),
        ),
      ),
    );
    this.board.draw();
  }

  header() {
    const { state } = this.session;
    const travel = (way, name) =>
      iconButton(way, name, () => this.session.travel(way), {
        disabled: !state[way],
        title: state[way] && `${name}: ${state[way]}`,
      });
    const games = catalogue.games.map((game) => [game.id, game.name]);
    return h(
      "header.bar",
      iconButton("back", "All tables", () => go("tables")),
      h("h1", state.title, this.session.scene.capture?.simulated && h("small", "simulated")),
      this.name === "correct" && [travel("undo", "Undo"), travel("redo", "Redo")],
      select("Game", games, this.session.game.id, (name) => this.session.play(name)),
    );
  }

  stageButtons() {
    const { board } = this;
    const fit = !board.view.whole && iconButton("fit", "Show the whole table", () => board.fit());
    return h(
      ".floating",
      fit,
      iconButton("orient", "Turn the view", () => board.turn()),
    );
  }

  tab([name, text, symbol]) {
    const doubts = name === "correct" && this.modes.correct.doubted.length;
    const props = {
      type: "button",
      "aria-label": text,
      "aria-current": name === this.name ? "page" : null,
      onclick: () => this.open(name),
    };
    return h("button", props, icon(symbol), text, doubts > 0 && h("span.badge", doubts));
  }

  /** Tap or pull to give the sheet more or less of a phone's screen. */
  handle() {
    const sizes = ["low", "mid", "high"];
    const now = sizes.indexOf(this.pulled ?? this.size);
    const resize = (index) => ((this.pulled = sizes[index] ?? sizes[now]), this.draw());
    return h("button.handle", {
      type: "button",
      "aria-label": now === 2 ? "Shrink the panel" : "Enlarge the panel",
      onpointerdown: (event) => ((this.grabbedAt = event.clientY), event.target.setPointerCapture(event.pointerId)),
      onpointerup: (event) => {
        const pull = this.grabbedAt - event.clientY;
        resize(Math.abs(pull) > PULL_PX ? now + Math.sign(pull) : now === 2 ? sizes.indexOf(this.size) : 2);
      },
    });
  }
}
