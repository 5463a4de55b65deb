"""plica behind JAX's own special functions: `plica.jax.enable()` speeds up an unchanged model.

Importing this also registers plica's handlers, which an exported function needs.
"""

import jax

if jax.__version_info__ < (0, 6):
    raise ImportError(f"plica needs JAX 0.6 or newer, and this is {jax.__version__}")

from plica.jax._drop_in import disable, enable, enabled, is_enabled

__all__ = ["disable", "enable", "enabled", "is_enabled"]
