/** Detects password and payment fields. The reader and the extension share this code. */

export type Hazard = "password" | "payment";

const CARD_FIELD_NAME = new RegExp(
  [
    "card.?(num|no\\b|holder)|(credit|debit).?card|\\bcc.?(num|exp|csc)|\\b(cvv|cvc|iban)2?\\b",
    "kartennummer|kreditkarte|num[ée]ro de (la )?(carte|tarjeta)|[卡咭][号號]|安全码|カード番号",
  ].join("|"),
  "i",
);
const PAYMENT_PROVIDER_HOST = /\b(stripe|braintree\w*|adyen|paypal|klarna)\.com$/;

function hazardOf(element: Element): Hazard | undefined {
  if (element instanceof HTMLIFrameElement) {
    const host = URL.canParse(element.src) ? new URL(element.src).hostname : "";
    // Payment providers also put a one-pixel frame on pages that take no payment.
    const isShown = element.offsetWidth > 20 && element.offsetHeight > 10;
    const isPaymentFrame = PAYMENT_PROVIDER_HOST.test(host) || /payment/i.test(element.title);
    return isShown && (isPaymentFrame || CARD_FIELD_NAME.test(element.title))
      ? "payment"
      : undefined;
  }
  const field = element as HTMLInputElement;
  const autocomplete = field.getAttribute("autocomplete") ?? "";
  const labels = [...(field.labels ?? [])].map((label) => label.textContent);
  const names = [field.name, field.id, field.placeholder, field.ariaLabel, ...labels];
  if (/\bcc-/.test(autocomplete) || CARD_FIELD_NAME.test(names.join(" ").replaceAll("_", " ")))
    return "payment";
  const isMasked = getComputedStyle(field).getPropertyValue("-webkit-text-security") !== "none";
  return isMasked || field.type === "password" || /password/.test(autocomplete)
    ? "password"
    : undefined;
}

/** Returns the kinds of sensitive data that the page's visible fields ask for. */
export function hazardsIn(selectAll: (selector: string) => Element[]): Hazard[] {
  const shown = selectAll(
    "input:not([type=checkbox],[type=radio],[type=button],[type=submit]),iframe",
  ).filter((each) => each.checkVisibility({ visibilityProperty: true }));
  return [...new Set(shown.flatMap((each) => hazardOf(each) ?? []))].sort();
}
