// Talking to the server. Every failure becomes an Error whose message a player can read.

const OFFLINE = "The laptop is not answering. Check that meshlos is running and that you are on its network.";
const JOB_POLL_MS = 200;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status; // 0 when there was no answer
  }
}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const parts = [path].flat().map(encodeURIComponent);
  return `/app/${parts.join("/")}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

async function request(address, options) {
  let response;
  try {
    response = await fetch(address, options);
  } catch {
    throw new Refusal(OFFLINE, 0);
  }
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

const json = (response) => (response.status === 204 ? null : response.json());

export const get = (path, query) => request(url(path, query)).then(json);
export const remove = (path) => request(url(path), { method: "DELETE" });
export const post = (path, body) =>
  request(url(path), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  }).then(json);

export function saveAs(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const download = async (name, address) => saveAs(name, await (await request(address)).blob());

/** Send files as one batch, and give its name. Only XMLHttpRequest tells how far an upload has got. */
export async function upload(files, report, signal) {
  const batch = Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
  const total = files.reduce((sum, file) => sum + file.size, 0);
  const names = new Set();
  let sent = 0;
  for (const [index, file] of files.entries()) {
    const name = names.has(file.name) ? `${index}-${file.name}` : file.name; // phones call every photo image.jpg
    names.add(name);
    signal.throwIfAborted();
    await new Promise((resolve, reject) => {
      const sending = new XMLHttpRequest();
      sending.open("PUT", url(["uploads", batch], { name }));
      sending.upload.onprogress = (event) => report("sending", (sent + event.loaded) / (total || 1));
      sending.onload = () =>
        sending.status < 300 ? resolve() : reject(new Refusal(sending.responseText, sending.status));
      sending.onerror = () => reject(new Refusal(OFFLINE, 0));
      sending.onabort = () => reject(signal.reason);
      signal.addEventListener("abort", () => sending.abort());
      sending.send(file);
    });
    sent += file.size;
  }
  return batch;
}

/** Start long work and wait for its result. A phone that drops off the network for a while picks it up again. */
export async function runJob(order, report, signal) {
  const { id } = await post("jobs", order);
  while (!signal.aborted) {
    const job = await get(["jobs", id]).catch((error) => {
      if (error.status !== 0) throw error;
      return { state: "running", stage: "waiting for the laptop" };
    });
    if (job.state === "done" && !signal.aborted) return job.result;
    if (job.state === "failed") throw new Refusal(job.error, 422);
    report(job.stage, job.done);
    await new Promise((resolve) => setTimeout(resolve, JOB_POLL_MS));
  }
  await remove(["jobs", id]);
  throw signal.reason;
}
