ARG POSTGRES_VERSION=15

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path cli --root /usr/local && strip /usr/local/bin/heatbalance

# For `backup` and `restore`, which need the server's version. Debian's client would bring Perl along.
FROM postgres:${POSTGRES_VERSION}-bookworm AS postgres
RUN install -D -t /client/bin /usr/lib/postgresql/*/bin/pg_dump /usr/lib/postgresql/*/bin/pg_restore \
    && install -D -t /client/lib /usr/lib/*/libpq.so.5

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libpq5 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-log-init --home-dir /var/lib/heatbalance heatbalance \
    && install -d -o heatbalance -g heatbalance -m 700 /var/lib/heatbalance /archive /backups
COPY --from=postgres /client /usr/local
RUN ldconfig && pg_dump --version
COPY --from=build /usr/local/bin/heatbalance /usr/local/bin/
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/heatbalance
ENTRYPOINT ["heatbalance"]
CMD ["--help"]
