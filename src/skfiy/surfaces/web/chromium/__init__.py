"""The delegate for Chromium. No other package speaks the DevTools protocol."""
