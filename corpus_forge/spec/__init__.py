"""Load and check `forge.yaml` and bindings. The built-in spec, phrases and hosts are in `data/`."""
