# hookline with one Kafka broker, ClickHouse, Prometheus and Grafana, to try it on one machine.
# This file has been validated, and has not been run. One broker keeps one copy, so it is not for production.
#
# Put the five variables that are marked with ? in a file named .env here, and run: docker compose up --build
# Webhooks then go to localhost:8080/webhooks/billing. The console is on port 8081, and Grafana on 3000.
name: hookline

services:
  hookline:
    build: ../..
    restart: unless-stopped
    stop_grace_period: 90s
    depends_on: [kafka, clickhouse]
    environment:
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?letters and digits}
      HOOKLINE_ADMIN_TOKEN: ${HOOKLINE_ADMIN_TOKEN:?16 characters or more}
      STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:?the signing secret of your endpoint}
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    volumes:
      - ./hookline:/etc/hookline:ro
      - hookline:/var/lib/hookline

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: hookline
      CLICKHOUSE_USER: hookline
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD}
      CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT: 1
      ANALYST_PASSWORD: ${ANALYST_PASSWORD:?letters and digits, for Grafana to read ClickHouse}
    volumes:
      - ./clickhouse:/docker-entrypoint-initdb.d:ro
      - clickhouse:/var/lib/clickhouse

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?for the user admin}
      ANALYST_PASSWORD: ${ANALYST_PASSWORD}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/hookline.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/hookline.yaml:ro
      - ../helm/dashboards:/var/lib/hookline-dashboards:ro

volumes:
  hookline:
  kafka:
  clickhouse:
  prometheus:
