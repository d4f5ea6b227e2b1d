import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/**
 * Flink doing the work of StreamsDedup.java, exactly once, with its state in RocksDB. It never expires an ID, and
 * copies only two of an event's headers.
 *
 * <p>Arguments: BROKER TOPIC JOB. It runs until it is stopped.
 */
public class FlinkDedup {
  public static class Event {
    public String object, id, outcome;
    public long version;
    public byte[] payload;
  }

  static class Read implements KafkaRecordDeserializationSchema<Event> {
    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Event> out) {
      Event event = new Event();
      event.object = text(record.key());
      event.id = text(record.headers().lastHeader("id").value());
      event.version = Long.parseLong(text(record.headers().lastHeader("version").value()));
      event.payload = record.value();
      out.collect(event);
    }

    @Override
    public TypeInformation<Event> getProducedType() {
      return Types.POJO(Event.class);
    }
  }

  static class ObjectOf implements KeySelector<Event, String> {
    @Override
    public String getKey(Event event) {
      return event.object;
    }
  }

  /** Passes each event on as its decision, and a new one first as itself, with no outcome. */
  static class Decide extends RichFlatMapFunction<Event, Event> {
    transient MapState<String, Boolean> seen;
    transient ValueState<Long> highest;

    @Override
    public void open(OpenContext context) {
      seen = getRuntimeContext().getMapState(new MapStateDescriptor<>("seen", Types.STRING, Types.BOOLEAN));
      highest = getRuntimeContext().getState(new ValueStateDescriptor<>("highest", Types.LONG));
    }

    @Override
    public void flatMap(Event event, Collector<Event> out) throws Exception {
      String outcome = decide(event);
      event.outcome = null;
      if (outcome.equals("succeeded")) out.collect(event);
      event.outcome = outcome;
      out.collect(event);
    }

    String decide(Event event) throws Exception {
      if (seen.contains(event.id)) return "duplicate";
      seen.put(event.id, true);
      Long version = highest.value();
      if (version != null && event.version < version) return "stale";
      highest.update(event.version);
      return "succeeded";
    }
  }

  record Write(String topic) implements KafkaRecordSerializationSchema<Event> {
    @Override
    public ProducerRecord<byte[], byte[]> serialize(Event event, KafkaSinkContext context, Long timestamp) {
      List<Header> headers = List.of(new RecordHeader("id", bytes(event.id)), new RecordHeader("version", bytes(Long.toString(event.version))));
      if (event.outcome == null) return new ProducerRecord<>(topic + ".out", null, bytes(event.object), event.payload, headers);
      return new ProducerRecord<>(topic + ".attempts", null, bytes(event.object), bytes(event.outcome), headers);
    }
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  public static void main(String[] args) throws Exception {
    String broker = args[0], topic = args[1], job = args[2];
    int parallelism = Integer.getInteger("parallelism", 2);
    Configuration settings = Configuration.fromMap(Map.of(
        "state.backend.type", System.getProperty("state", "rocksdb"),
        "state.backend.rocksdb.use-bloom-filter", "true",
        "taskmanager.memory.managed.size", "256m",
        "execution.checkpointing.dir", Files.createTempDirectory("checkpoints").toUri().toString(),
        "execution.checkpointing.incremental", "true",
        "execution.checkpointing.interval", System.getProperty("commit", "1s"),
        "restart-strategy.type", "none",
        "pipeline.object-reuse", "true"));
    var environment = StreamExecutionEnvironment.createLocalEnvironment(parallelism, settings);
    KafkaSource<Event> source = KafkaSource.<Event>builder()
        .setBootstrapServers(broker)
        .setTopics(topic)
        .setStartingOffsets(OffsetsInitializer.earliest())
        .setDeserializer(new Read())
        .build();
    KafkaSink<Event> sink = KafkaSink.<Event>builder()
        .setBootstrapServers(broker)
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(job)
        .setProperty("transaction.timeout.ms", "600000")
        .setProperty("compression.type", "lz4")
        .setProperty("batch.size", "262144")
        .setRecordSerializer(new Write(topic))
        .build();
    DataStream<Event> events = environment.fromSource(source, WatermarkStrategy.noWatermarks(), "events");
    // One task has every key, so its events need no shuffle.
    var byObject = parallelism == 1 ? DataStreamUtils.reinterpretAsKeyedStream(events, new ObjectOf()) : events.keyBy(new ObjectOf());
    byObject.flatMap(new Decide()).sinkTo(sink);
    environment.execute(job);
  }
}
