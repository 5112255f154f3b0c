"""The backend for X11 desktops, which reads accessibility trees through AT-SPI."""
