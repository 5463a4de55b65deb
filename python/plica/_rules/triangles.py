"""The rules of the triangle operators."""

from plica._rules.linear import Rules, without_fill


def _mask(name: str) -> Rules:
    return Rules(lambda kit, grad, _, *others: without_fill(kit, name, grad, *others))


def _triangle(name: str) -> dict[str, Rules]:
    pack, unpack = f"{name}_pack", f"{name}_unpack"
    return {
        name: _mask(name),
        pack: Rules(
            lambda kit, grad, shape, diagonal: kit.call(unpack, grad, *shape[-2:], diagonal, 0)
        ),
        unpack: Rules(
            lambda kit, grad, _shape, _rows, _cols, diagonal, _fill: kit.call(pack, grad, diagonal)
        ),
    }


RULES = {
    **_triangle("tril"),
    **_triangle("triu"),
    "band": _mask("band"),
    "segsum": Rules(
        lambda kit, grad, _: kit.call("_segsum_backward", grad),
        lambda kit, name, x: kit.call("tril", kit.call(name, x), 0),
    ),
    "_segsum_backward": Rules(lambda kit, grad, _: kit.call("tril", kit.call("segsum", grad), 0)),
}
