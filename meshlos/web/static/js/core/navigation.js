// One screen at a time. A screen is a function of its root element that gives back how to leave it.

let leave = null;

export function show(screen) {
  leave?.();
  const root = document.createElement("div");
  document.getElementById("screen").replaceChildren(root);
  leave = screen(root);
}

export function go(path, { replace = false } = {}) {
  const hash = `#/${[path].flat().map(encodeURIComponent).join("/")}`;
  if (replace) location.replace(hash);
  else location.hash = hash;
}
