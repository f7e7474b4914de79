// Fields for what a scan cannot know, such as a weapon. The game says which facts it reads, and their choices.

import { selectField, textField } from "../core/controls.js";
import { spoken } from "../core/words.js";

/** A key is a fact's name, with or without its holder: `target.prone`. `change` is given all the facts, and the key. */
export function factFields(known, keys, facts, change) {
  return keys.map((key) => {
    const name = key.split(".").at(-1);
    const { choices = [], text, otherwise } = known[name] ?? {};
    const title =
      name === key ? spoken(name) : `${spoken(key.slice(0, -name.length - 1))}: ${spoken(name).toLowerCase()}`;
    const set = (value) => change({ ...facts, [key]: value || undefined }, key);
    const value = String(facts[key] ?? "")
      .replace(/^true$/, "yes")
      .replace(/^false$/, "no");
    const unset = otherwise == null ? "Not given" : `Usual: ${otherwise}`;
    if (!choices.length) return textField(title, value, set, { placeholder: unset, hint: text });
    const offered = [...new Set([...choices, value])].filter(Boolean);
    return selectField(title, [["", unset], ...offered.map((choice) => [choice, spoken(choice)])], value, set, text);
  });
}
