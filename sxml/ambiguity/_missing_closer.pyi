# Only other compiled modules can call it.
