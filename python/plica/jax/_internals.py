"""Every private part of JAX that plica uses, with the reason. No other file may use one."""

from typing import Any

from plica._private import private


def stock_lowering(primitive: Any, platform: str) -> Any:
    """JAX can replace a lowering, but not say what it was."""
    tables = private("jax._src.interpreters.mlir", "_platform_specific_lowerings")
    entry = (
        tables[platform].get(primitive)
        or private("jax._src.interpreters.mlir", "_lowerings")[primitive]
    )
    return getattr(entry, "rule", entry)


# Inside shard_map, an argument that the devices share gets the sum of their gradients.
varying_alike = private("jax._src.core", "standard_insert_pvary", "auto_insert_reshard")


def is_exporting(ctx: Any) -> bool:
    """An exported program must run where there is no plica."""
    return bool(ctx.module_context.lowering_parameters.for_export)


def check_handler(handler: Any) -> None:
    """JAX registers handlers as a back end starts, and one that XLA refuses stops it."""
    register = private("jaxlib.xla_client", "_xla.register_custom_call_target")
    try:
        register("plica_trial", handler, "cpu", api_version=1)
    except RuntimeError as error:
        raise ImportError(
            f"this JAX refuses plica's handlers; use a newer plica, or an older JAX: {error}"
        ) from None
