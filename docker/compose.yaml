# The pipeline on one machine, with its monitoring. Choose one profile:
#   docker compose --file docker/compose.yaml --profile cpu up --build
#   docker compose --file docker/compose.yaml --profile gpu up --build
# Add the review page and the API with --profile web, and tokens in MADSTREAM_REVIEW_TOKENS and
# MADSTREAM_SCORE_TOKENS. Nothing else here has a password, so ports are published on loopback only.

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-triton: &triton
  <<: *service
  init: true
  shm_size: 1gb # the Python backend passes each batch through shared memory
  networks:
    default:
      aliases: [triton]

services:
  kafka:
    <<: *service
    image: apache/kafka:4.3.2
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 20s
      start_period: 60s

  triton-cpu:
    <<: *triton
    profiles: [cpu]
    build: { context: .., dockerfile: docker/Dockerfile, target: triton-cpu }

  triton-gpu:
    <<: *triton
    profiles: [gpu]
    build: { context: .., dockerfile: docker/Dockerfile, target: triton-gpu }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

  # It waits for Kafka and Triton by itself. Add more with --scale agent=N.
  agent:
    <<: *service
    build: { context: .., dockerfile: docker/Dockerfile, target: agent }
    read_only: true
    stop_grace_period: 15s
    environment:
      MADSTREAM_BROKERS: kafka:19092
      MADSTREAM_TRITON: triton:8001

  web:
    <<: *service
    profiles: [web]
    build: { context: .., dockerfile: docker/Dockerfile, target: agent }
    command: [web]
    read_only: true
    tmpfs: [/tmp]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["web:/home/madstream"]
    environment:
      MADSTREAM_BROKERS: kafka:19092
      MADSTREAM_TRITON: triton:8001
      MADSTREAM_WEB_HOST: 0.0.0.0
      MADSTREAM_WEB_NAMES: web
      MADSTREAM_REVIEW_TOKENS: ${MADSTREAM_REVIEW_TOKENS:-}
      MADSTREAM_SCORE_TOKENS: ${MADSTREAM_SCORE_TOKENS:-}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/health/ready')

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/madstream.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/madstream.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/madstream.json:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/madstream.json
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 15s

volumes:
  kafka:
  prometheus:
  web:
