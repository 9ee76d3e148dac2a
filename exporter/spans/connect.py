"""Chooses the protocol's client, which the SDK leaves to its caller."""

from exporter.spans.receiver import Receiver, Send


def connect(receiver: Receiver) -> Send:
    # Each client costs 10 MB or more, so only the one in use is imported.
    if receiver.protocol == "grpc":
        from exporter.spans import otlp_grpc

        return otlp_grpc.connect(receiver.url)
    from exporter.spans import otlp_http

    return otlp_http.connect(receiver.url)
