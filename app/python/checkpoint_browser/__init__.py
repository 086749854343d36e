"""Check, compare and repair model checkpoints, without their framework or a GPU.

The callbacks for training are in the submodules `huggingface`, `lightning` and `pytorch_lightning`.
"""

from ._commands import check, diff, export
from ._program import Remote
from .errors import BadSaveError, CheckpointError
from .reports import Comparison, Export, Report

__all__ = ["BadSaveError", "CheckpointError", "Comparison", "Export", "Remote", "Report", "check", "diff", "export"]
