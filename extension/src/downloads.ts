/** Matches downloads to runs by URL, because Chrome does not say which tab started a download. */

const CLAIM_TIMEOUT_MS = 30_000;
const UNCLAIMED_TIMEOUT_MS = 2000;
/** Only this much of a URL is compared, because Chrome truncates long `data:` URLs. */
const COMPARED_URL_LENGTH = 500;

export interface Download {
  id: number;
  name: string;
  state: "inProgress" | "completed" | "canceled";
  path: string;
}

/** A download that one of a run's tabs is expected to start. */
interface DownloadClaim {
  url: string;
  name: string;
  onUpdate: (download: Download) => void;
  at: number;
}

const STATES = {
  in_progress: "inProgress",
  complete: "completed",
  interrupted: "canceled",
} as const;

let expected: DownloadClaim[] = [];
let unclaimed: { item: chrome.downloads.DownloadItem; at: number }[] = [];
const claimed = new Map<number, DownloadClaim>();

export function watchDownloads(): void {
  chrome.downloads.onCreated.addListener((item) => {
    unclaimed.push({ item, at: Date.now() });
    matchClaims();
  });
  chrome.downloads.onChanged.addListener(({ id, state }) => {
    if (state) void reportDownload(id);
  });
}

export function expectDownload(
  url: string,
  name: string,
  onUpdate: DownloadClaim["onUpdate"],
): void {
  expected = expected.filter((each) => each.url !== url || each.onUpdate !== onUpdate || each.name);
  expected.push({ url, name, onUpdate, at: Date.now() });
  matchClaims();
}

function matchClaims(): void {
  expected = expected.filter(({ at }) => Date.now() - at < CLAIM_TIMEOUT_MS);
  unclaimed = unclaimed.filter(({ item, at }) => {
    const urls = [item.url, item.finalUrl].map((url) => url.slice(0, COMPARED_URL_LENGTH));
    const claim = expected.findLast(({ url }) => urls.includes(url.slice(0, COMPARED_URL_LENGTH)));
    if (!claim) return Date.now() - at < UNCLAIMED_TIMEOUT_MS;
    expected = expected.filter((each) => each !== claim);
    claimed.set(item.id, claim);
    void reportDownload(item.id);
    return false;
  });
}

async function reportDownload(id: number): Promise<void> {
  const [item] = claimed.has(id) ? await chrome.downloads.search({ id }) : [];
  const claim = claimed.get(id);
  if (!item || !claim) return;
  if (item.state !== "in_progress") claimed.delete(id);
  const name = claim.name || (item.filename.split("/").pop() ?? "");
  claim.onUpdate({ id, name, state: STATES[item.state], path: item.filename });
}
