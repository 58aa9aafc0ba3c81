"""The bundled tool sets. Each uses only what any author can import from `toolbarn`."""
