// Settling a shot: tap the shooter, tap the target.

import { download } from "../core/api.js";
import { recall, remember } from "../core/catalogue.js";
import { button, iconButton, more, row, select, selectField, toggle } from "../core/controls.js";
import { h } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { complain, faultNote, toast } from "../core/notices.js";
import { counted, fileName, label } from "../core/words.js";
import { captureNotes } from "../table/about.js";
import { moving } from "../table/dragging.js";
import { step } from "../table/session.js";
import { isModel } from "../table/things.js";
import { marking } from "../taps/screen.js";
import { returnShot, shotCards, smallPrint } from "./cards.js";
import { factFields } from "./facts.js";
import { shotLines } from "./lines.js";
import { Views } from "./views.js";

const SHARES = [0, 0.05, 0.1, 0.25, 0.5].map((share) => [String(share), share ? `${100 * share}% of it` : "Any of it"]);

export class Shooting {
  constructor(screen) {
    Object.assign(this, { screen, session: screen.session, sight: recall("sight", {}), facts: {} });
    [this.shooter, this.target] = screen.wishes.shot ?? [];
    this.views = new Views(screen);
  }

  get size() {
    return this.target || this.session.justMeasured ? "mid" : "low";
  }

  get page() {
    return this.target ? `${this.shooter} ${this.target}` : "";
  }

  get question() {
    const { shooter, target, sight, facts } = this;
    return { shooter, target, rules: this.session.game.id, ...sight, facts, moving: this.moving };
  }

  aim(shooter, target) {
    Object.assign(this, { shooter, target, answer: null, fault: null, facts: {} });
    this.session.justMeasured = false;
    this.ask();
  }

  tap(thing) {
    if (!isModel(thing)) return this.target || this.aim();
    if (this.target || !this.shooter) this.aim(thing.id);
    else if (this.session.members(this.shooter).includes(thing.id)) this.aim();
    else this.aim(this.shooter, thing.id);
  }

  escape() {
    this.aim();
  }

  /** Only the two parties can be dragged, so that panning never moves a model by accident. */
  grab(first, point, things) {
    const parties = [this.shooter, this.target].flatMap((id) => this.session.members(id));
    const thing = things.find(({ id }) => parties.includes(id));
    if (!this.target || !thing) return null;
    return moving(this.screen, thing, point, {
      follow: (ghost) => ((this.moving = { model: ghost.id, to_mm: ghost.centre_mm }), this.ask()),
      dropped: (saved) => {
        this.moving = undefined;
        this.ask();
        if (saved) toast(`Moved ${thing.id}`, { action: ["Undo", () => this.session.travel("undo")] });
      },
    });
  }

  changed(what) {
    if ([this.shooter, this.target].some((id) => id && !this.session.find(id)) || what === "measured") {
      this.shooter = this.target = this.answer = null;
    }
    if (what === "game") this.facts = {};
    if (this.screen.mode === this) this.ask();
  }

  /** One question is in flight at a time, and only the latest waits behind it. */
  async ask() {
    const wanted = () => this.target && JSON.stringify([this.question, this.session.state.revision]);
    if (this.asking) return this.screen.draw();
    this.asking = true;
    this.screen.draw();
    for (let asked = null; wanted() && wanted() !== asked; this.screen.draw()) {
      const question = this.question;
      asked = wanted();
      const reply = await this.session.get("shot", { ask: JSON.stringify(question) }).catch((error) => error);
      const current = ["shooter", "target", "rules"].every((key) => question[key] === this.question[key]);
      if (current)
        [this.answer, this.fault] = reply instanceof Error ? [null, reply.message] : [{ ...reply, question }, null];
    }
    this.asking = false;
    this.screen.draw();
  }

  marks() {
    const way = this.answer?.ways[0];
    const role = (ids, name) => ids.map((id) => [id, name]);
    const roles = [
      ...role(way?.sight.blockers ?? [], "hides"),
      ...role(way?.ruling.pieces.flatMap((id) => this.session.members(id)) ?? [], "decides"),
      ...role(this.session.members(this.shooter), "shooter"),
      ...role(this.session.members(this.target), "target"),
    ];
    return { roles: Object.fromEntries(roles), ...(way && shotLines(way, this.screen.board.view)) };
  }

  sheet() {
    if (!this.target) return this.prompt();
    const { answer } = this;
    return [
      this.parties(),
      faultNote(this.fault),
      !answer && !this.fault && h(".verdict.waiting", "Working it out…"),
      answer &&
        h(
          ".stack.answer",
          { class: this.asking && !this.moving && "stale", "aria-live": "polite", "aria-busy": this.asking },
          this.answered(answer),
        ),
      this.options(),
    ];
  }

  answered(answer) {
    const [there, back] = answer.ways;
    const fromPhoto = marking.current?.table === this.session.id;
    return [
      shotCards(answer, {
        found: (seen) =>
          this.session.edit("Record the players’ finding", step("record_finding", there.sight.between, { seen })),
        needed: factFields(this.session.game.facts, there.ruling.needs, this.facts, (facts) => this.set({ facts })),
      }),
      returnShot(back, () => this.aim(this.target, this.shooter)),
      this.views.shown(answer, this.asking),
      row(
        button("Save image", () => this.save("image", "png"), { symbol: "save" }),
        button("Save page", () => this.save("page", "html"), { symbol: "save" }),
      ),
      fromPhoto && button("Mark more in the photo", () => go("photo"), { symbol: "camera" }),
      smallPrint(answer),
    ];
  }

  prompt() {
    const { scene, justMeasured } = this.session;
    const doubted = this.screen.modes.correct.doubted.length;
    const edit = (text) =>
      button(text, () => this.screen.open("correct"), { look: justMeasured || !doubted ? "primary" : "doubt" });
    if (scene.models.length < 2 && !justMeasured)
      return [h(".prompt", h("h2", "A shot needs two models")), edit("Add models")];
    return [
      h(
        ".prompt",
        h("span.step", { class: this.shooter && "second" }, this.shooter ? 2 : 1),
        h("h2", this.shooter ? "Now tap the target" : "Tap the shooter"),
        doubted > 0 && !justMeasured && edit(`${doubted} to check`),
      ),
      justMeasured
        ? [
            h(
              ".panel",
              h(
                "h3",
                `Found ${counted(scene.models.length, "model")} and ${counted(scene.terrain.length, "terrain piece")}`,
              ),
              captureNotes(scene),
            ),
            doubted > 0 && edit(`Check ${counted(doubted, "doubtful object")} first`),
          ]
        : this.parties(),
    ];
  }

  parties() {
    const { models, units } = this.session.scene;
    const choices = (name) => [
      ["", name],
      ...models.map((model) => [model.id, label(model)]),
      ...units.map((unit) => [unit.id, `Unit ${label(unit)}`]),
    ];
    return h(
      ".parties",
      select("Shooter", choices("Shooter"), this.shooter, (id) =>
        this.aim(id || undefined, id && id !== this.target ? this.target : undefined),
      ),
      iconButton("swap", "Swap shooter and target", () => this.aim(this.target, this.shooter), {
        disabled: !this.target,
      }),
      select("Target", choices("Target"), this.target, (id) => this.aim(this.shooter, id || undefined), {
        disabled: !this.shooter,
      }),
      iconButton("close", "Clear the shot", () => this.aim(), { disabled: !this.shooter }),
    );
  }

  options() {
    const sight = (key) => (value) => this.set({ sight: { ...this.sight, [key]: value } });
    const { game } = this.session;
    const needed = this.answer?.ways[0].ruling.needs ?? [];
    const names = Object.keys(game.facts).filter((name) => game.facts[name].of === "models");
    const keys = ["shooter", "target"].flatMap((role) => names.map((name) => `${role}.${name}`));
    const others = [...new Set([...Object.keys(this.facts), ...keys])].filter((key) => !needed.includes(key));
    return [
      others.length > 0 &&
        more(
          "Facts for this shot only",
          factFields(game.facts, others, this.facts, (facts) => this.set({ facts })),
        ),
      more(
        "What counts as true sight",
        toggle("From any part, not just the eye", this.sight.any_part, sight("any_part")),
        toggle("Body only: no spears or banners", this.sight.body_only, sight("body_only")),
        selectField("Least that must show", SHARES, String(this.sight.min_share ?? 0), (share) =>
          sight("min_share")(Number(share)),
        ),
      ),
    ];
  }

  set(changes) {
    Object.assign(this, changes);
    remember("sight", this.sight);
    this.ask();
  }

  save(view, suffix) {
    const name = `${fileName(this.shooter, "to", this.target, this.session.game.id)}.${suffix}`;
    download(name, this.session.url(["shot", view], { ask: JSON.stringify(this.question) })).catch(complain);
  }

  close() {
    this.views.close();
  }
}
