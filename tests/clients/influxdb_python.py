"""Writes three readings with InfluxData's own client. Arguments: the URL and a device's token."""

import sys
from datetime import UTC, datetime

from influxdb_client import InfluxDBClient, Point, WritePrecision
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException


def point(second: int, fuel_flow: float) -> Point:
    """A dryer's reading, so many seconds into June 2025."""
    at = datetime(2025, 6, 1, 0, 0, second, tzinfo=UTC)
    values = {"fuelFlow": fuel_flow, "wetFeed": 2000, "exhaustTemp": 130.0, "note": 'a "b"'}
    return Point.from_dict(
        {"measurement": "dryer", "tags": {"line": "D 1"}, "fields": values, "time": at}
    )


def main(url: str, token: str) -> None:
    """Prints the status and the message of a refused write."""
    with InfluxDBClient(url, token, org="plant") as client:
        if not client.ping() or not client.version():
            sys.exit("the server did not answer the ping")
        writer = client.write_api(SYNCHRONOUS)
        writer.write("heat", record=point(0, 70.5))
        try:
            writer.write("heat", record="dryer fuelFlow=1 4200", write_precision=WritePrecision.S)
        except ApiException as refusal:
            print(refusal.status, refusal.message)
    # The batching writer sends when it is closed.
    with (
        InfluxDBClient(url, token, org="plant", enable_gzip=True) as client,
        client.write_api() as batching,
    ):
        batching.write("heat", record=point(1, 80.0))
    with InfluxDBClient(url, token, org="plant", auth_basic=True) as client:
        client.write_api(SYNCHRONOUS).write("heat", record=point(2, 90.0))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
