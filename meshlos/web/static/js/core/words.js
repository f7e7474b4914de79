// Small phrases. Whatever describes a verdict comes from the server, so that it reads the same everywhere.

export const capital = (text) => (/^[a-z]+[ :,]|^[a-z-]+$/.test(text) ? text[0].toUpperCase() + text.slice(1) : text);
export const spoken = (keyword) => capital(keyword.replaceAll("-", " "));
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const label = (item) => (item.name ? `${item.id} ${item.name}` : item.id);
export const rounded = (value) => Math.round(value * 10) / 10;
export const millimetres = (value) => `${rounded(value)} mm`;
export const times = (text) => text.replace(/(\d) x (\d)/g, "$1 × $2");
export const fileName = (...words) => words.join(" ").replace(/[^\p{L}\p{N}]+/gu, "-");
