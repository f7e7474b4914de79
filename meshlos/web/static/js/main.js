// The start of the page, and which screen the address stands for.

import { get } from "./core/api.js";
import { catalogue } from "./core/catalogue.js";
import { go, show } from "./core/navigation.js";
import { closeDialog, complain } from "./core/notices.js";
import { homeScreen } from "./home/screen.js";
import { tableScreen } from "./table/screen.js";
import { marking, tapsScreen } from "./taps/screen.js";

function route() {
  closeDialog();
  const [, place, id] = location.hash.split("/");
  if (place === "table" && id) show((root) => tableScreen(root, decodeURIComponent(id)));
  else if (place === "photo" && marking.current) show(tapsScreen);
  else if (place === "tables") show(homeScreen);
  else go("tables", { replace: true });
}

async function start() {
  Object.assign(catalogue, await get("start"));
  const first = catalogue.first ? `#/table/${encodeURIComponent(catalogue.first)}` : "#/tables";
  history.replaceState(null, "", `/${location.hash || first}`); // the token is in a cookie now
  addEventListener("hashchange", route);
  route();
}

start().catch(complain);
