# Bento doing the work of a filter and a template of five fields, from one topic to another.
# It does less than hookline: it neither deduplicates nor records events, and writes them at least once.
http: {enabled: false}
logger: {level: WARN}
metrics: {none: {}}
input:
  kafka_franz:
    seed_brokers: ["${BROKER:127.0.0.1:9092}"]
    topics: ["${TOPIC:events}"]
    consumer_group: ${GROUP:mapping}
    checkpoint_limit: 4096
    batching: {count: 500, period: 20ms}
pipeline:
  processors:
    - mapping: |
        root = if this.created % 4 == 0 { deleted() } else {{
          "event": this.id,
          "at": this.created,
          "object": this.data.object.id,
          "live": this.livemode,
          "note": "A " + this.data.object.object + " had " + this.type,
        }}
output:
  kafka_franz:
    seed_brokers: ["${BROKER:127.0.0.1:9092}"]
    topic: ${TOPIC:events}.out
    key: ${! metadata("kafka_key") }
    compression: snappy
    max_in_flight: 64
