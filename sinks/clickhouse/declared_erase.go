package clickhouse

import (
	"context"
	"fmt"

	tables "github.com/hookline/hookline/schemas/clickhouse"
)

// erasableStorages lists the declared tables that ClickHouse has, whatever the config says. Their rows outlive the
// payloads, so their values are searched too. An erased state keeps its row, or an older one would become the latest.
func (db *DB) erasableStorages(ctx context.Context) ([]erasable, error) {
	names, err := db.declaredNames(ctx)
	if HasCode(err, unknownDatabase) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var storages []erasable
	for _, name := range names {
		isStorage, hasObjects := tables.IsStorage(name)
		if !isStorage {
			continue
		}
		t := erasable{
			name: name, at: "received_at", firstSource: "first_source", tenant: "tenant", eventID: "event_id", eventType: "event_type", objectID: "object_id",
			content: []string{"object_id"}, hasContent: "payload_kept != 'erased'", clearContent: "payload_kept = 'erased'",
			keptColumns: "first_source, source, tenant, event_type, object_kind, received_at, kafka_offset, origin, id_window_ms",
		}
		if hasObjects {
			t.facet, t.content = "facet", append(t.content, "facet")
			t.keptColumns += ", version, stage, part_of"
		}
		columns, err := db.declaredColumns(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("list the columns of %s: %w", name, err)
		}
		for _, column := range columns {
			t.content = append(t.content, column.Text())
			t.clearContent += ", " + column.Clear()
		}
		storages = append(storages, t)
	}
	return storages, nil
}
