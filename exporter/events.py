"""The vocabulary that the stages share: plain typed records.

Times are nanoseconds since the Unix epoch. `gc=False` is safe because no record refers back to
its owner, and it keeps a storm's short-lived records away from the cycle collector.
"""

from __future__ import annotations

from typing import Final, Literal

from msgspec import Struct, field

MILLISECOND: Final = 1_000_000
SECOND: Final = 1_000_000_000
MAX_NAME_CHARACTERS: Final = 317  # the longest namespace/name
UNKNOWN: Final = "unknown"
VERBS: Final = ("GET", "LIST", "WATCH", "POST", "PUT", "PATCH", "APPLY", "DELETE", "CONNECT")

TraceKind = Literal["request", "storage", "webhook", "other"]
Cause = Literal["etcd_txn", "webhook", "storage_read", "response", "unknown"]
TxnOperation = Literal["create", "update", "delete"]
StallKind = Literal["write", "read"]
WebhookMode = Literal["open", "closed"]
WebhookReason = Literal[
    "service_not_found",
    "no_endpoints",
    "connection_refused",
    "connection_reset",
    "timeout",
    "tls",
    "dns",
    "unreachable",
    "bad_response",
    "canceled",
    "other",
]
ErrorKind = Literal[
    "etcd_timeout",
    "etcd_leader_changed",
    "etcd_no_space",
    "etcd_unreachable",
    "etcd_retry",
    "handler_timeout",
    "conversion_webhook",
    "panic",
]
UnparsedReason = Literal["malformed", "too_long", "too_deep", "too_many_items", "too_many_open"]
BlindReason = Literal["no_file", "unreadable", "traces_unconfirmed"]
DropReason = Literal["queue_full", "refused"]


class Item(Struct, gc=False):
    """A trace block, at the top or nested, or one of its steps."""

    name: str
    fields: str  # as printed: unescaped, and partly written by the client
    start_ns: int
    end_ns: int
    printed_ns: int  # the printed duration; a nested block's is overstated
    children: list[Item] | None  # None for a step
    error: str = ""
    work: Cause = UNKNOWN  # what the item is evidence of; diagnose sets it


class Request(Struct, gc=False):
    """What a client asked for. Text that the log does not give is empty."""

    verb: str  # verb, group and resource are spelled as in apiserver_request_total
    group: str
    resource: str
    namespace: str
    name: str
    path: str
    audit_id: str
    address: str
    protocol: str
    user_agent: str
    client: str  # the user agent's product name


class Lease(Struct, gc=False):
    name: str  # namespace/name, or "node" or "apiserver" for the leases that elect no leader
    deadline_ns: int | None = None  # the assumed renew deadline; None if it elects no leader
    at_risk: bool = False


class Txn(Struct, gc=False):
    operation: TxnOperation
    group: str
    resource: str
    duration_ns: int
    failed: bool


class WebhookCall(Struct, gc=False):
    webhook: str
    duration_ns: int


class Event(Struct, gc=False):
    source: str  # which apiserver; empty for the only one of an input that names none
    at_ns: int  # 0 if nothing in the log has told the time yet


class Seen(Event):
    """The first or the last record of a log, whatever it says."""


class Block(Event):
    """A complete top-level block with its printed timings. Diagnose makes a Trace of it."""

    sequence: int  # blocks end in any order; this is the order of their headers
    header: str
    root: Item


class Trace(Event):
    """A complete top-level block with its true timings, and what it means."""

    sequence: int
    header: str
    kind: TraceKind
    root: Item
    cause: Cause
    request: Request | None
    audit_id: str
    txns: list[Txn]
    webhook_calls: list[WebhookCall]
    error: str  # the last error that one of its steps printed
    version: str  # the apiserver's, if the log has shown it
    lease: Lease | None = None
    stalled_ns: int = 0  # how much this trace's waits added to the time inside stalls
    trace_id: str = ""  # the ids are hexadecimal, and empty unless spans are being sent
    span_id: str = ""


class IncompleteTrace(Event):
    """A block that lost its header or its end."""


class Stall(Event):
    """A stretch in which etcd did not answer. It ends at `at_ns`."""

    start_ns: int
    kind: StallKind
    requests: int
    clients: list[str]  # clients, leases and links are capped, so they can be samples
    leases: list[str]
    links: list[tuple[str, str]]  # the trace id and span id of requests that it held up
    version: str
    trace_id: str = ""
    span_id: str = ""


class WebhookFailure(Event):
    webhook: str
    mode: WebhookMode
    reason: WebhookReason
    detail: str


class WebhookDenial(Event):
    webhook: str


class EvaluatorAdded(Event):
    """The first use of a resource since the apiserver started. It is no error."""

    group: str
    resource: str


class ErrorLine(Event):
    kind: ErrorKind


class ApiserverStart(Event):
    version: str


class TracingFlag(Event):
    """A start-up line that shows a verbosity at which traces are printed."""


class Unparsed(Event):
    """A record that was skipped, though it may have been one of ours."""

    reason: UnparsedReason


class ReadingHealth(Struct):
    """How reading goes. The thread that reads writes it, and scrapes read it."""

    read_bytes: int = 0
    unread_bytes: int = 0
    files: int = 0
    gaps: int = 0
    blind: tuple[BlindReason, ...] = ()


class DeliveryHealth(Struct):
    """How sending spans goes."""

    exported: int = 0
    dropped: dict[DropReason, int] = field(default_factory=dict)
    queue_bytes: int = 0
