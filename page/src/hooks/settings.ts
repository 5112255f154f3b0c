/** The run's settings. Python declares them in a block around the hooks, out of the page's reach. */

declare const skfiySettings: { holdsPrompts: boolean; ignoredRequests: string[] } | undefined;

export const settings =
  typeof skfiySettings === "object" ? skfiySettings : { holdsPrompts: false, ignoredRequests: [] };

const NativeUrl = URL;

/** Whether `--ignore-request` names the address, so that no step waits for its answer. */
export function isIgnoredRequest(address: string): boolean {
  if (!settings.ignoredRequests.length) return false;
  const base = globalThis.document?.baseURI ?? location.href;
  const url = NativeUrl.canParse(address, base) ? new NativeUrl(address, base).href : address;
  return settings.ignoredRequests.some((part) => url.split("#")[0]?.includes(part));
}
