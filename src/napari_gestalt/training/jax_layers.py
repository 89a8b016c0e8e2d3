"""The network's layers in JAX, to be differentiated. Importing this loads JAX."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from napari_gestalt.evidence import unet

Weights = Mapping[str, Any]
"""Each layer's matrix under its name, and its bias under "<name> bias". See `layer_shapes`."""


def forward(weights: Weights, views: jax.typing.ArrayLike) -> jax.Array:
    """The raw outputs (N, maps, H, W) for (N, views, H, W)."""
    return jnp.moveaxis(unet.forward(_Layers(weights), jnp.moveaxis(views, 1, -1)), -1, 1)


@dataclass(frozen=True)
class _Layers:
    """`unet.Layers` on (N, H, W, C) arrays."""

    weights: Weights

    def stem(self, views: jax.Array) -> jax.Array:
        return self._convolve("stem", unet.folded(views))

    def convolve(self, name: str, x: jax.Array, onto: jax.Array | None = None) -> jax.Array:
        x = self._convolve(name, jax.nn.relu(x))
        return x if onto is None else onto + x

    def halve(self, name: str, x: jax.Array) -> jax.Array:
        return self._mix(name, unet.folded(jax.nn.relu(x)))

    def double(self, name: str, x: jax.Array, onto: jax.Array) -> jax.Array:
        return onto + unet.unfolded(self._mix(name, jax.nn.relu(x)))

    def head(self, x: jax.Array) -> jax.Array:
        return unet.unfolded(self._mix("head", jax.nn.relu(x)))

    def _mix(self, name: str, x: jax.Array) -> jax.Array:
        return x @ self.weights[name] + self.weights[f"{name} bias"]

    def _convolve(self, name: str, x: jax.Array) -> jax.Array:
        filters = self.weights[name].reshape(3, 3, x.shape[-1], -1)
        return _convolved(x, filters) + self.weights[f"{name} bias"]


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
