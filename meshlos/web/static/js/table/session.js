// One table as this phone knows it: sending edits, and following everyone else's.

import { get, post, url } from "../core/api.js";
import { catalogue, recall, remember } from "../core/catalogue.js";
import { complain, mention, toast } from "../core/notices.js";

const FOLLOW_MS = 700;
const CONFLICT = 409;

export const step = (action, args = [], fields = {}) => ({ action, args, fields });

export class Session {
  #changed;
  #queue = Promise.resolve();
  #waiting = 0;
  #timer;
  #closed = false;

  /** `changed(what)` is told of each new "scene" or "game", and of the "link" being lost or found. */
  constructor(id, changed) {
    this.id = id;
    this.state = null;
    this.fault = null;
    this.justMeasured = false;
    this.#changed = changed;
    const wanted = [catalogue.chosen_game, recall("game"), catalogue.games[0].id];
    this.game = wanted.map((name) => catalogue.games.find((game) => game.id === name)).find(Boolean);
    this.#follow();
  }

  get scene() {
    return this.state.scene;
  }

  find(id) {
    return this.byId.get(id);
  }

  unitOf(id) {
    return this.scene.units.find((unit) => unit.models.includes(id));
  }

  /** A model's id, or the ids of a unit's models. */
  members(id) {
    return this.find(id)?.models ?? (this.find(id) ? [id] : []);
  }

  url(path, query) {
    return url(["tables", this.id, path].flat(), query);
  }

  get(path, query) {
    return get(["tables", this.id, path].flat(), query);
  }

  play(name) {
    this.game = catalogue.games.find((game) => game.id === name);
    catalogue.chosen_game = null;
    remember("game", name);
    this.#changed("game");
  }

  /** Gives whether it was saved. Nothing is shown as done until it is. */
  edit(label, ...steps) {
    return this.#send("edits", { label, steps }, () => this.edit(label, ...steps));
  }

  async travel(way) {
    if (this.state[way] && (await this.#send(way, {}))) toast(this.state.latest);
  }

  /** Catch up with a change that one of this phone's jobs has made. */
  async measuredAgain() {
    await this.#inTurn(() => this.#fetch());
    this.justMeasured = true;
    this.#changed("measured");
    toast("The table is up to date", { action: ["Undo", () => this.travel("undo")] });
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  // Requests take turns, so that an old answer can never replace a newer one. One that finds a change made by someone
  // else while an edit is waiting does not adopt it: the edit must go out against what this player saw.
  #inTurn(work) {
    return (this.#queue = this.#queue.then(work, work));
  }

  #send(path, body, again) {
    this.#waiting += 1;
    return this.#inTurn(async () => {
      try {
        this.#adopt(await post(["tables", this.id, path], { revision: this.state.revision, ...body }));
        return true;
      } catch (error) {
        if (error.status !== CONFLICT) complain(error);
        else toast(error.message, { fault: true, action: again && ["Do it anyway", again] });
        this.#changed("link");
        return false;
      } finally {
        this.#waiting -= 1;
      }
    });
  }

  async #fetch() {
    const state = await get(["tables", this.id], { have: this.state?.revision });
    if (!state || this.#waiting) return false;
    this.#adopt(state);
    return true;
  }

  async #follow() {
    const [known, hadFault] = [Boolean(this.state), this.fault];
    try {
      const changed = (!document.hidden || !known) && (await this.#inTurn(() => this.#fetch()));
      if (changed && known && this.state.latest) mention(`From elsewhere: ${this.state.latest}`);
      this.fault = null;
    } catch (error) {
      this.fault = error;
    }
    if (this.#closed) return;
    if (this.fault?.message !== hadFault?.message) this.#changed("link");
    this.#timer = setTimeout(() => this.#follow(), FOLLOW_MS * (this.fault ? 3 : 1));
  }

  #adopt(state) {
    const { models, terrain, units } = state.scene;
    this.state = state;
    this.byId = new Map([...models, ...terrain, ...units].map((item) => [item.id, item]));
    if (!this.#closed) this.#changed("scene");
  }
}
