# One machine: Kafka, workers and the dashboard. See docs/deploy.md.
name: paperwire

x-paperwire: &paperwire
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,DOCKER://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,DOCKER://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,DOCKER:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: DOCKER
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  # Writes the dashboard's token on first use.
  token:
    <<: *paperwire
    restart: "no"
    healthcheck: {disable: true}
    volumes: ["token:/var/lib/paperwire"]
    working_dir: /var/lib/paperwire
    entrypoint: [sh, -c]
    command: ["test -s token || python -c 'import secrets; print(secrets.token_urlsafe())' > token"]

  # The worker that also runs the paper index and serves the dashboard.
  dashboard:
    <<: *paperwire
    ports: ["127.0.0.1:6066:6066"]
    volumes: ["token:/var/lib/paperwire:ro", "index:/var/cache/paperwire"]
    environment:
      PAPERWIRE_BROKER: kafka:19092
      PAPERWIRE_INDEX_DIRECTORY: /var/cache/paperwire
      PAPERWIRE_WEB_TOKEN_FILE: /var/lib/paperwire/token
    depends_on:
      kafka: {condition: service_healthy}
      token: {condition: service_completed_successfully}

  # Further workers, one a core: docker compose up -d --scale worker=7
  worker:
    <<: *paperwire
    command: [worker, --no-index]
    environment:
      PAPERWIRE_BROKER: kafka:19092
    depends_on:
      kafka: {condition: service_healthy}

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.17.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:13.2.3
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/paperwire.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/paperwire.yml:ro
      - ./deploy/grafana/paperwire.json:/etc/grafana/dashboards/paperwire.json:ro
    environment:  # anyone on this machine may look, and there is no account with a known password
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/paperwire.json
    depends_on: [prometheus]

volumes:
  index:
  kafka:
  prometheus:
  token:
