"""Front doors: they validate, translate and call the runtime."""
