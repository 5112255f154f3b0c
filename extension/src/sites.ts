/** Chrome's optional site permission. Only the popup asks for it, and only on a click. */

const MAX_WANTED_ORIGINS = 5;

/** Empty for whatever is no web page. */
export function originOf(url = ""): string {
  return /^https?:/.test(url) && URL.canParse(url) ? new URL(url).origin : "";
}

/** A grant is for a scheme and a host, on any port. */
export function permissionFor(origin: string): chrome.permissions.Permissions {
  const { protocol, hostname } = new URL(origin);
  return { origins: [`${protocol}//${hostname}/*`] };
}

export function isGranted(origin: string): Promise<boolean> {
  return chrome.permissions.contains(permissionFor(origin));
}

/** Whether both that frame and the page around it are of granted sites, or of none. */
export async function isFrameGranted(tabId: number, frameId: number): Promise<boolean> {
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  const urls = frames.filter((each) => [0, frameId].includes(each.frameId)).map(({ url }) => url);
  const origins = urls.map((url) => originOf(url)).filter(Boolean);
  return (await Promise.all(origins.map(isGranted))).every(Boolean);
}

export async function grantedAccess(): Promise<{ patterns: string[]; files: boolean }> {
  const { origins = [] } = await chrome.permissions.getAll();
  return { patterns: origins, files: await chrome.extension.isAllowedFileSchemeAccess() };
}

export async function wantedOrigins(): Promise<string[]> {
  const { origins = [] } = await chrome.storage.session.get<{ origins?: string[] }>("origins");
  const granted = await Promise.all(origins.map(isGranted));
  return origins.filter((_, index) => !granted[index]);
}

export async function addWantedOrigin(origin: string): Promise<void> {
  if (!origin) return;
  const origins = [...new Set([origin, ...(await wantedOrigins())])].slice(0, MAX_WANTED_ORIGINS);
  await chrome.storage.session.set({ origins });
  await updateBadge();
}

export async function updateBadge(): Promise<void> {
  await chrome.action.setBadgeText({ text: String((await wantedOrigins()).length || "") });
}
