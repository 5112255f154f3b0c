/** Passes on each PDF that a page makes a URL for, since the URL may be revoked once it is shown. */

import type { Link } from "../shared/link";
import type { ToReader } from "../shared/protocol";
import { listen, wrap } from "./wrap";

const MAX_PDF_BYTES = 25_000_000;
const NativeFileReader = FileReader;
const { readAsDataURL } = FileReader.prototype;

export function reportPdfBlobs(link: Link<ToReader>): void {
  wrap(URL, "createObjectURL", (proceed, args) => {
    const url = proceed() as string;
    const blob = args[0] as Blob;
    if (blob.type === "application/pdf" && blob.size <= MAX_PDF_BYTES) {
      const reader = new NativeFileReader();
      listen(reader, "load", () => link.call("pdfCreated", url, reader.result as string));
      readAsDataURL.call(reader, blob);
    }
    return url;
  });
}
