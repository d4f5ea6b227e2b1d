ALTER TABLE events {{.OnCluster}} ADD COLUMN IF NOT EXISTS replayed_by LowCardinality(String)
    COMMENT 'The operator who asked for a replay' AFTER replay_for;

ALTER TABLE changes {{.OnCluster}} ADD COLUMN IF NOT EXISTS tenant String
    COMMENT 'The tenant of the events that it names' AFTER source;

ALTER TABLE changes {{.OnCluster}} ADD COLUMN IF NOT EXISTS event_ids Array(String)
    COMMENT 'Up to ten of the events that a replay, discard, retry or give_up was for' AFTER detail;
