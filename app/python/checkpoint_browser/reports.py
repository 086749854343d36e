"""The program's JSON as objects. docs/command-line.md, comparing.md and python.md say what each key means."""

from typing import Any, Dict, List, Optional


class Record:
    """A JSON object with its keys as attributes. An absent optional key is None, and `json` is the dict itself."""

    def __init__(self, json: Dict[str, Any]) -> None:
        self.json = json
        declared = type(self).__annotations__
        for key, value in json.items():
            item_type = getattr(declared.get(key), "__args__", [None])[0]
            is_nested = isinstance(item_type, type) and issubclass(item_type, Record)
            setattr(self, key, [item_type(item) for item in value] if is_nested else value)

    def __repr__(self) -> str:
        scalars = (f"{key}={value!r}" for key, value in self.json.items() if not isinstance(value, (list, dict)))
        return f"{type(self).__name__}({', '.join(scalars)})"


class Tensor(Record):
    path: str
    dtype: str
    shape: Optional[List[int]]
    placement: str
    status: str
    role: str
    min: Optional[float] = None
    max: Optional[float] = None
    mean: Optional[float] = None
    std: Optional[float] = None
    nan: Optional[int] = None
    inf: Optional[int] = None
    zeros: Optional[int] = None
    histogram: Optional[List[int]] = None
    same_as: Optional[str] = None
    part_of: Optional[str] = None
    state_of: Optional[str] = None
    encoding: Optional[str] = None
    bits_per_weight: Optional[float] = None
    pieces: Optional[int] = None


class Value(Record):
    path: str
    text: str


class Finding(Record):
    code: str
    severity: str
    path: str
    message: str
    remedy: str
    snippet: Optional[str] = None
    offset: Optional[int] = None


class Action(Record):
    action: str
    path: Optional[str] = None
    target: Optional[str] = None
    flags: Optional[str] = None


class Report(Record):
    """What `check` found. It is true if the checkpoint is sound."""

    file: str
    format: str
    verdict: str
    summary: str
    files: List[str]
    devices: List[str]
    tensors: List[Tensor]
    values: List[Value]
    findings: List[Finding]
    actions: List[Action]
    parameters: int
    step: Optional[int] = None
    weights_load: Optional[bool] = None
    can_resume: Optional[bool] = None
    cure: Optional[str] = None
    sha256: Optional[str] = None
    digests: Optional[List[Dict[str, Any]]] = None

    @property
    def is_sound(self) -> bool:
        """Every value is there and was read, and nothing is wrong. Loading may still ask for a device."""
        return self.verdict in ("healthy", "device-tagged")

    def __bool__(self) -> bool:
        return self.is_sound

    def __str__(self) -> str:
        lines = [f"{self.file}: {self.verdict}: {self.summary}"]
        if self.findings and not self.is_sound:
            worst = self.findings[0]
            # A name from a file may hold control codes.
            lines.append(f"{worst.path!r}: {worst.message}" if worst.path else worst.message)
            lines += filter(None, [worst.remedy])
        return "\n".join(lines)


class Pair(Record):
    a: Optional[str]
    b: Optional[str]
    change: str
    elements: Optional[int] = None
    elements_changed: Optional[int] = None
    max_abs: Optional[float] = None
    max_abs_index: Optional[List[int]] = None
    l2: Optional[float] = None
    relative_l2: Optional[float] = None
    cosine: Optional[float] = None
    new_non_finite: Optional[int] = None
    snr_db: Optional[float] = None
    dtype_a: Optional[str] = None
    dtype_b: Optional[str] = None
    shape_a: Optional[List[int]] = None
    shape_b: Optional[List[int]] = None
    placement_a: Optional[str] = None
    placement_b: Optional[str] = None
    reason: Optional[str] = None


class ChangedValue(Record):
    a: Optional[str]
    b: Optional[str]
    change: str
    value_a: Optional[str] = None
    value_b: Optional[str] = None


class Comparison(Record):
    """What `diff` found."""

    a: str
    b: str
    identical: bool
    summary: str
    counts: Dict[str, int]
    warnings: List[str]
    pairs: List[Pair]
    values: List[ChangedValue]
    metadata: List[ChangedValue]


class Move(Record):
    source: str
    target: str
    tensors: int


class Link(Record):
    source: str
    target: str


class Setting(Record):
    path: str
    before: str
    after: str


class Export(Record):
    """What `export` wrote, or would write."""

    source: str
    target: str
    written: bool
    format: str
    estimated_bytes: int
    tensors: int
    elements: int
    moves: List[Move]
    filled: List[Link]
    filled_values: List[str]
    renamed: List[Link]
    placed: List[Link]
    settings: List[Setting]
    dropped: List[str]
    notes: List[str]
    warnings: List[str]
    snippet: Optional[str] = None
