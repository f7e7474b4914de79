// Toasts, and the one dialog.

import { button, iconButton, progressBar, row } from "./controls.js";
import { h, render } from "./dom.js";
import { capital } from "./words.js";

const TOAST_MS = 4000;
const FAULT_MS = 12_000;
const dialog = document.getElementById("dialog");
let fading;

/** `action` is an optional [text, function]. */
export function toast(message, { action, fault = false } = {}) {
  const root = document.getElementById("toast");
  const close = () => render(root);
  const act = () => (close(), action[1]());
  render(
    root,
    h(
      ".toast",
      { class: fault && "fault", key: message },
      h("span", capital(message)),
      action && button(action[0], act, { look: "plain" }),
      fault && iconButton("close", "Dismiss", close),
    ),
  );
  clearTimeout(fading);
  fading = setTimeout(close, fault ? FAULT_MS : TOAST_MS);
}

/** News that must not displace a fault which the player has yet to read. */
export const mention = (message) => document.querySelector(".toast.fault") || toast(message);

export const cancelled = (error) => error.name === "AbortError";

export function complain(error) {
  if (!cancelled(error)) toast(error.message, { fault: true });
}

export const faultNote = (message) => message && h("p.note.fault", { role: "alert" }, capital(message));

export function openDialog(title, content, onclose = null) {
  render(
    dialog,
    h(".stack", { key: title }, h("h2", { id: "dialog-title", tabindex: -1, autofocus: true }, title), content),
  );
  dialog.oncancel = onclose;
  if (!dialog.open) dialog.showModal();
}

export function closeDialog() {
  dialog.oncancel?.();
  dialog.oncancel = null;
  dialog.close();
}

export const dialogButtons = (text, act, look = "primary") =>
  row(button("Cancel", closeDialog), button(text, act, { look }));

/** Run `work(report, signal)` behind a progress bar that can cancel it. */
export async function withProgress(title, work) {
  const control = new AbortController();
  let reached = 0;
  const report = (stage, done = reached) => {
    reached = done;
    const content = [progressBar(capital(stage), done), row(button("Cancel", closeDialog))];
    if (!control.signal.aborted) openDialog(title, content, () => control.abort());
  };
  report("starting");
  try {
    return await work(report, control.signal);
  } finally {
    if (!control.signal.aborted) closeDialog();
  }
}
