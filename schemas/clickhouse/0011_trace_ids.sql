ALTER TABLE attempts {{.OnCluster}} ADD COLUMN IF NOT EXISTS trace_id String
    COMMENT 'The OpenTelemetry trace of the event, in hexadecimal. Empty unless it was sampled';
