# The ClickHouse image runs this at its first start. Grafana may read the dashboard's tables, which hold no payloads.
clickhouse-client --user "$CLICKHOUSE_USER" --password "$CLICKHOUSE_PASSWORD" --query "
	CREATE USER analyst IDENTIFIED BY '$ANALYST_PASSWORD' DEFAULT DATABASE hookline;
	GRANT SELECT ON hookline.deliveries_rollup, SELECT ON hookline.events_rollup, SELECT ON hookline.attempts_rollup,
		SELECT ON hookline.status_samples TO analyst"
