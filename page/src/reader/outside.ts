/** Tells Python of what the browser shows outside the page: its prompts, and PDFs. */

import { hookHandlers } from "./hooks-client";

declare function skfiyPrompt(json: string): void;
declare function skfiyPdf(json: string): void;

function base64Of(dataUrl: string): string {
  return dataUrl.slice(dataUrl.lastIndexOf(",") + 1);
}

export function reportPromptsAndPdfs(): void {
  hookHandlers.prompted = (key, kind, names, cause) =>
    skfiyPrompt(JSON.stringify({ key, kind, names, cause }));
  hookHandlers.pdfCreated = (url, data) => skfiyPdf(JSON.stringify({ url, body: base64Of(data) }));
}

/** Returns the bytes of this document in base64, from the cache if it can, or null if too many. */
export async function ownBytes(limit: number): Promise<string | null> {
  const response = await fetch(location.href, { cache: "force-cache" });
  if (Number(response.headers.get("content-length")) > limit) return null;
  const blob = await response.blob();
  if (blob.size > limit) return null;
  const reader = new FileReader();
  reader.readAsDataURL(blob);
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return base64Of(reader.result as string);
}
