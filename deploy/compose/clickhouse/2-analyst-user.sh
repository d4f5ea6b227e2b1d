# The ClickHouse image runs this at its first start, after the role's SQL.
clickhouse-client --user "$CLICKHOUSE_USER" --password "$CLICKHOUSE_PASSWORD" \
	--query "CREATE USER analyst IDENTIFIED BY '$ANALYST_PASSWORD' DEFAULT DATABASE hookline; GRANT hookline_analyst TO analyst"
