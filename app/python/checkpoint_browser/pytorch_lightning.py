"""A callback for the Trainer of `pytorch_lightning`."""

from pytorch_lightning import Callback

from ._lightning_hooks import Hooks


class CheckSaves(Hooks, Callback):
    """Checks each save of `fit` in the background, and raises BadSaveError on every rank after a bad one."""
