/** The messages that the service worker sends to the native host and to the popup. */

import type { Hazard } from "../../page/src/shared/safety";

export const HEALTH_MESSAGE = "skfiy.page_control.health";

export type PolicyDecision = "allow" | "ask" | "deny";

export interface PolicySync {
  state: "synced" | "broken" | "unsynced";
  allow: number;
  ask: number;
  block: number;
}

export interface ProbeResult {
  click: boolean;
  fill: boolean;
  submit: boolean;
  scroll: boolean;
  hazards: Hazard[];
}

export interface PageControl {
  state:
    | "ready"
    | "blocked_by_host_policy"
    | "blocked_by_chrome_host_permission"
    | "unavailable"
    | "not_probed";
  blocker: string | null;
  reason: string;
  fix: string;
  activeTab: { id: number; origin: string } | null;
  hostPolicy: PolicyDecision | null;
  siteAccess: boolean;
  scriptLoaded: boolean;
  capabilities: Record<"screenshot" | "click" | "fill" | "submit" | "scroll", boolean>;
  pageSafety: { state: "clear" | "sensitive" | "not_probed"; reasons: Hazard[] };
  probedAt: string;
}

export interface Health {
  bridge: "connected" | "connecting" | "disconnected";
  launchOrigin: string | null;
  extension: {
    version: string;
    capabilities: string[];
    fileAccess: boolean;
    policy: PolicySync;
    lastMessageType: string | null;
    lastHostError: string | null;
  };
  pageControl: PageControl;
  /** The origins that runs could not use, because Chrome had not granted access to them. */
  wanted: string[];
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
