CREATE TABLE IF NOT EXISTS schema_migrations {{.OnCluster}} (
    version UInt32 COMMENT 'The number of a migration, or 0 for a change of TTLs',
    name String COMMENT 'Its name, or the TTLs',
    applied_at DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'When all of its statements had run'
) ENGINE = {{.Replicated}}MergeTree
ORDER BY version
COMMENT 'What hookline has done to this database';
