"""A callback for the Trainer of `lightning.pytorch`."""

from lightning.pytorch import Callback

from ._lightning_hooks import Hooks


class CheckSaves(Hooks, Callback):
    """Checks each save of `fit` in the background, and raises BadSaveError on every rank after a bad one."""
