"""The network's one definition, for training and inference. Importing this loads JAX."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

Weights = Mapping[str, Any]
"""Each layer's matrix under its name, and its bias under "<name> bias". See `layer_shapes`."""


def forward(weights: Weights, views: jax.typing.ArrayLike) -> jax.Array:
    """The raw outputs (N, maps, H, W) for (N, views, H, W), with sides divisible by 16.

    It is a U-Net of residual blocks that starts and ends at half the resolution.
    """

    def dense(name: str, x: jax.Array) -> jax.Array:
        return x @ weights[name] + weights[f"{name} bias"]

    def convolve(name: str, x: jax.Array) -> jax.Array:
        filters = weights[name].reshape(3, 3, x.shape[-1], -1)
        return _convolved(x, filters) + weights[f"{name} bias"]

    def block(name: str, x: jax.Array) -> jax.Array:
        return x + convolve(f"{name} b", jax.nn.relu(convolve(f"{name} a", jax.nn.relu(x))))

    skips = [convolve("stem", _folded(jnp.moveaxis(views, 1, -1)))]
    for level in (1, 2, 3):
        skips.append(
            block(f"down {level}", dense(f"halve {level}", _folded(jax.nn.relu(skips[-1]))))
        )
    x = skips.pop()
    for level in (2, 1, 0):
        x = skips.pop() + _unfolded(dense(f"double {level}", jax.nn.relu(x)))
        x = block(f"up {level}", x) if level else x + convolve("up 0", jax.nn.relu(x))
    return jnp.moveaxis(_unfolded(dense("head", jax.nn.relu(x))), -1, 1)


@jax.jit
def predict(weights: Weights, views: jax.Array) -> jax.Array:
    """The (maps, H, W) of one tile: three chances, and then the size."""
    raw = forward(weights, views[None])[0]
    return jnp.concatenate([jax.nn.sigmoid(raw[:3]), raw[3:]])


@jax.custom_vjp
def _convolved(x: jax.Array, filters: jax.Array) -> jax.Array:
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(x, filters, (1, 1), "SAME", dimension_numbers=layout)


def _convolved_slopes(saved: tuple[jax.Array, ...], slope: jax.Array) -> tuple[jax.Array, ...]:
    """The filters' gradient as one matrix product. XLA's own is much slower on a CPU."""
    x, filters = saved
    _, height, width, depth = x.shape
    rows = jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0)))
    rows = jnp.concatenate([rows[:, i : i + height] for i in (0, 1, 2)], -1)
    columns = jnp.pad(slope, ((0, 0), (0, 0), (1, 1), (0, 0)))
    columns = jnp.concatenate([columns[:, :, j : j + width] for j in (2, 1, 0)], -1)
    product = rows.reshape(-1, 3 * depth).T @ columns.reshape(-1, columns.shape[-1])
    backwards = _convolved(slope, filters[::-1, ::-1].swapaxes(2, 3))
    return backwards, product.reshape(3, depth, 3, -1).swapaxes(1, 2)


_convolved.defvjp(lambda x, filters: (_convolved(x, filters), (x, filters)), _convolved_slopes)


def _folded(x: jax.Array) -> jax.Array:
    """Each 2 x 2 pixels as one with four times the channels."""
    count, height, width, depth = x.shape
    x = x.reshape(count, height // 2, 2, width // 2, 2 * depth).swapaxes(2, 3)
    return x.reshape(count, height // 2, width // 2, 4 * depth)


def _unfolded(x: jax.Array) -> jax.Array:
    count, height, width, depth = x.shape
    x = x.reshape(count, height, width, 2, depth // 2).swapaxes(2, 3)
    return x.reshape(count, 2 * height, 2 * width, depth // 4)
