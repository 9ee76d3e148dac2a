"""Records as kube-apiserver prints them. A record's time is in seconds after T0."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

T0 = datetime(2025, 5, 14, 8, 2, 10, tzinfo=UTC)
SCHEDULER_LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"
LEASE_TYPE = "type:*coordination.Lease,resource:leases.coordination.k8s.io"
REFUSED = "dial tcp 10.96.0.7:443: connect: connection refused"


@dataclass
class Record:
    time: datetime
    file: str
    text: str
    severity: str = "I"


@dataclass
class Item:
    """A step, or with `inner` a nested block. Times are in ms after the root's start."""

    name: str
    start_ms: int
    end_ms: int
    fields: str = ""
    inner: list | None = None


def ns(seconds=0, origin=T0):
    return int(origin.timestamp()) * 10**9 + round(seconds * 10**6) * 1000


def audit_id(number):
    return str(UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128, version=4))


def line(at, file, text, severity="I", origin=T0):
    return Record(origin + timedelta(seconds=at), file, text, severity)


def started(at=0, version="v1.28.13"):
    return line(at, "server.go", f"Version: {version}")


def chatter(at=0):
    return line(at, "shared_informer.go", "Caches are synced for configmaps")


def evaluator(at=0, resource="jobs.batch", origin=T0):
    text = f"quota admission added evaluator for: {resource}"
    return line(at, "controller.go", text, origin=origin)


def webhook_error(name, cause=REFUSED):
    call = 'Post "https://hook.shop.svc:443/admit?timeout=10s"'
    return f'failed calling webhook "{name}": failed to call webhook: {call}: {cause}'


def failed_closed(at=0, name="policy.example.com", cause=REFUSED):
    text = f"Failed calling webhook, failing closed {name}: {webhook_error(name, cause)}"
    return line(at, "dispatcher.go", text, "W")


def failed_open(at=0, name="policy.example.com", cause=REFUSED):
    """Its two records."""
    error = webhook_error(name, cause)
    warning = f"Failed calling webhook, failing open {name}: {error}"
    return [line(at, "dispatcher.go", warning, "W"), line(at, "dispatcher.go", error, "E")]


def request_fields(verb, path, audit="", agent="kubectl/v1.28.13 (linux/amd64)", accept="*/*"):
    parts = path.split("/")
    after_version = parts[4:] if parts[1] == "apis" else parts[3:]
    resource = after_version[2 if len(after_version) > 2 else 0]
    return (
        f"accept:{accept},audit-id:{audit},client:10.0.0.9,protocol:HTTP/2.0,resource:{resource},"
        f"scope:resource,url:{path},user-agent:{agent},verb:{verb}"
    )


def block(name, at, total_ms, *items, fields="", number=7, origin=T0, zone=UTC):
    """As from 1.19. A nested block's printed duration runs to the root's end."""
    start = origin + timedelta(seconds=at)

    def stamp(ms, date=""):
        return f"{(start + timedelta(milliseconds=ms)).astimezone(zone):{date}%H:%M:%S.%f}"[:-3]

    def printed(item, depth):
        head = f'"{item.name}" {item.fields}{" " * bool(item.fields)}'
        if item.inner is None:
            return [f"{' ' * depth}---{head}{item.end_ms - item.start_ms}ms ({stamp(item.end_ms)})"]
        lines = [f"{' ' * depth}[{head}{total_ms - item.start_ms}ms ({stamp(item.start_ms)})"]
        lines += [text for child in item.inner for text in printed(child, depth + 1)]
        return [*lines[:-1], lines[-1] + "]"]

    began = stamp(0, "%d-%b-%Y ")
    total = f"{total_ms}ms" if total_ms < 1000 else f"{total_ms / 1000:g}s"
    lines = [
        f'"{name}" {fields}{" " * bool(fields)}({began}) (total time: {total_ms}ms):',
        *(text for item in items for text in printed(item, 0)),
        f"[{total}] [{total}] END",
    ]
    text = "\n".join(f"Trace[{number}]: {text}" for text in lines)
    return Record(start + timedelta(milliseconds=total_ms), "trace.go", text)


def slow_write(at=0, ms=800, path=SCHEDULER_LEASE, number=7, error="", stored=LEASE_TYPE, **sender):
    """A PUT that waits for etcd from 1 ms after its start to 1 ms before its end."""
    txn = Item(
        "Txn call failed" if error else "Txn call completed", 1, ms - 1, error and f"err:{error}"
    )
    storage = Item("GuaranteedUpdate etcd3", 0, ms, f"key:/a/b,{stored}", [txn])
    fields = request_fields("PUT", path, **{"audit": audit_id(number)} | sender)
    return block("Update", at, ms, storage, fields=fields, number=number)


def slow_read(at=0, ms=800, path="/api/v1/namespaces/shop/pods/web-0", number=8, **sender):
    fields = request_fields("GET", path, **{"audit": audit_id(number)} | sender)
    step = Item("About to write a response", 1, ms - 1)
    return block("Get", at, ms, step, fields=fields, number=number)
