"""plica beside its peers and a plain copy: `python -m bench --help`."""
