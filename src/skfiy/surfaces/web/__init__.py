"""Web pages in a browser. Only `chromium` knows a browser's protocol; the rest fits any engine."""
