/** Tracks Chrome's optional site permissions. Only the popup requests them, and only on a click. */

const MAX_WANTED_ORIGINS = 5;

/** Returns the origin of an HTTP or HTTPS URL, and "" for any other. */
export function originOf(url = ""): string {
  return /^https?:/.test(url) && URL.canParse(url) ? new URL(url).origin : "";
}

/** Returns the permission for an origin's scheme and host, on any port. */
export function permissionFor(origin: string): chrome.permissions.Permissions {
  const { protocol, hostname } = new URL(origin);
  return { origins: [`${protocol}//${hostname}/*`] };
}

export function isGranted(origin: string): Promise<boolean> {
  return chrome.permissions.contains(permissionFor(origin));
}

/** Whether access is granted to both the frame and its top page. Non-web URLs need no grant. */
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
