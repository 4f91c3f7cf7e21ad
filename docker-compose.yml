# A container for each role. docs/deployment.md says how to make the .env that it needs.
name: heatbalance

x-common: &common
  HEATBALANCE_SECRET_KEY: ${HEATBALANCE_SECRET_KEY:?see docs/deployment.md}
  HEATBALANCE_PUBLIC_URL: ${HEATBALANCE_PUBLIC_URL:-http://127.0.0.1:8080}
  HEATBALANCE_LOG_FORMAT: json
  HEATBALANCE_METRICS_LISTEN: 0.0.0.0:9090
  # Those without a value are passed on from .env, where it has them.
  HEATBALANCE_TRUSTED_PROXIES:
  HEATBALANCE_EGRESS_ALLOW:
  HEATBALANCE_LOG:
  HEATBALANCE_PARTITIONS:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:
  HEATBALANCE_ACCOUNTS_URL: http://accounts:8080
  HEATBALANCE_DATASETS_URL: http://datasets:8080
  HEATBALANCE_INGEST_URL: http://ingest:8080
  HEATBALANCE_CALCULATOR_URL: http://calculator:8080
  HEATBALANCE_RUNS_URL: http://runs:8080
  HEATBALANCE_ALERTS_URL: http://alerts:8080
  HEATBALANCE_SENDER_URL: http://sender:8080
  HEATBALANCE_DISPATCHER_URL: http://dispatcher:8080

x-servers: &servers
  HEATBALANCE_DATABASE_URL: postgres://heatbalance:${POSTGRES_PASSWORD:?}@postgres:5432/heatbalance
  HEATBALANCE_AMQP_URL: amqp://heatbalance:${RABBITMQ_PASSWORD:?}@rabbitmq:5672/heatbalance
  HEATBALANCE_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379
  HEATBALANCE_ARCHIVE_DIR: /archive

x-administrator: &administrator
  HEATBALANCE_ADMIN_TOKEN: ${HEATBALANCE_ADMIN_TOKEN:?see docs/deployment.md}

x-program: &program
  image: heatbalance
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }
    redis: { condition: service_healthy }

x-role: &role
  <<: *program
  environment:
    <<: [*common, *servers]
  restart: unless-stopped
  # A process needs up to 20 s to finish its work.
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, heatbalance, ready]
    interval: 10s
    start_period: 60s

services:
  gateway:
    <<: *role
    build: .
    command: [serve, gateway, --listen, "0.0.0.0:8080"]
    environment: *common
    ports: ["${HEATBALANCE_PUBLISH:-127.0.0.1:8080}:8080"]

  accounts:
    <<: *role
    command: [serve, accounts, --listen, "0.0.0.0:8080"]
    environment:
      <<: [*common, *servers, *administrator]

  datasets:
    <<: *role
    command: [serve, datasets, --listen, "0.0.0.0:8080"]

  ingest:
    <<: *role
    command: [serve, ingest, --listen, "0.0.0.0:8080"]

  calculator:
    <<: *role
    command: [serve, calculator, --listen, "0.0.0.0:8080"]

  runs:
    <<: *role
    command: [serve, runs, --listen, "0.0.0.0:8080"]

  alerts:
    <<: *role
    command: [serve, alerts, --listen, "0.0.0.0:8080"]

  sender:
    <<: *role
    command: [serve, sender, --listen, "0.0.0.0:8080"]
    volumes: ["archive:/archive"]

  dispatcher:
    <<: *role
    command: [serve, dispatcher, --listen, "0.0.0.0:8080"]

  # docker compose run --rm tools doctor
  tools:
    <<: *program
    profiles: [tools]
    environment:
      <<: [*common, *servers, *administrator]
    volumes: ["archive:/archive", "backups:/backups"]

  postgres:
    image: postgres:15-bookworm
    command: [postgres, -c, max_connections=300, -c, shared_buffers=256MB, -c, autovacuum_naptime=20s]
    environment:
      POSTGRES_USER: heatbalance
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      POSTGRES_INITDB_ARGS: --data-checksums --locale=C --encoding=UTF8
    shm_size: 256mb
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=heatbalance]
      interval: 5s
      start_period: 60s

  rabbitmq:
    image: rabbitmq:4.2
    # The broker finds its data by this name.
    hostname: rabbitmq
    configs:
      - { source: rabbitmq, target: /etc/rabbitmq/conf.d/20-heatbalance.conf }
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      # Not rabbitmq-diagnostics: as root it could make a cookie that the broker cannot read.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]
      interval: 5s
      start_period: 120s

  redis:
    image: redis:7
    command: [redis-server, /etc/redis.conf]
    configs:
      - { source: redis, target: /etc/redis.conf }
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q NOAUTH"]
      interval: 5s

configs:
  rabbitmq:
    content: |
      default_user = heatbalance
      default_pass = ${RABBITMQ_PASSWORD:?}
      default_vhost = heatbalance
      disk_free_limit.absolute = 2147483648
      heartbeat = 15
  redis:
    content: |
      requirepass ${REDIS_PASSWORD:?}
      save ""
      maxmemory 256mb
      maxmemory-policy volatile-ttl

volumes:
  archive:
  backups:
  postgres:
  rabbitmq:
