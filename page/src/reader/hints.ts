/** What the markup tells of a control beyond its line in the outline. */

import { isSubmitter } from "./controls";
import { collapse } from "./dom";

const MOST_OPTIONS = 50;

export function hintsOf(element: Element) {
  const field = element as HTMLInputElement;
  const form = "form" in element ? field.form : null;
  const options = element instanceof HTMLSelectElement ? [...element.options] : [];
  const leadsSomewhere = !/^\s*(#?\s*$|javascript:)/i.test(element.getAttribute("href") ?? "");
  const submits = isSubmitter(element);
  return {
    link: element instanceof HTMLAnchorElement && leadsSomewhere ? element.href : "",
    form: form ? [...document.forms].indexOf(form) + 1 : 0,
    submits,
    posts_to: submits
      ? (field.getAttribute("formaction") ?? form?.getAttribute("action") ?? "")
      : "",
    submits_password: submits && Boolean(form?.querySelector("input[type=password]")),
    kind: element.matches("input,select") ? field.type : "",
    id: element.getAttribute("name") ?? element.id,
    is_required: element.matches(":required,[aria-required=true]"),
    least: element.getAttribute("min") ?? "",
    longest: Math.max(field.maxLength ?? 0, 0),
    options: options
      .filter((option) => option.value && !option.matches(":disabled"))
      .slice(0, MOST_OPTIONS)
      .map((option) => collapse(option.label)),
  };
}
