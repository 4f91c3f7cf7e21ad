"""Prints as JSON the spans in a record of OTLP requests, read with OpenTelemetry's own schema."""

import json
import sys
from http.client import parse_headers

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

spans = []
with open(sys.argv[1], "rb") as record:
    while record.readline():
        length = int(parse_headers(record).get("content-length", 0))
        body = record.read(length)
        if len(body) < length:
            break
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            process = {pair.key: pair.value.string_value for pair in resource.resource.attributes}
            for scope in resource.scope_spans:
                spans += [
                    {
                        "name": span.name,
                        "service": process["service.name"],
                        "kind": span.SpanKind.Name(span.kind),
                        "attributes": {
                            pair.key: pair.value.string_value or pair.value.int_value
                            for pair in span.attributes
                        },
                        "trace": span.trace_id.hex(),
                        "id": span.span_id.hex(),
                        "parent": span.parent_span_id.hex(),
                        "links": [link.trace_id.hex() for link in span.links],
                    }
                    for span in scope.spans
                ]
print(json.dumps(spans))
