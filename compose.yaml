# One Kafka broker and the service, both published on loopback only. See docs/operations.md.
services:
  kafka:
    image: apache/kafka:4.1.0
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data

  streamhawkes:
    build: .
    command: [serve, "kafka://kafka:19092/events"]
    depends_on: [kafka]
    ports:
      - 127.0.0.1:8080:8080
    environment:
      STREAMHAWKES_TOKEN: ${STREAMHAWKES_TOKEN:?set it to the output of openssl rand -hex 16}
      STREAMHAWKES_CLOCK: ${STREAMHAWKES_CLOCK:-wall}
      STREAMHAWKES_OUT: kafka://kafka:19092/trends
      STREAMHAWKES_ALERTS: kafka://kafka:19092/alerts
    volumes:
      - streamhawkes:/data
    restart: unless-stopped
    stop_grace_period: 60s

volumes:
  kafka:
  streamhawkes:
