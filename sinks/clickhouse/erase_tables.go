package clickhouse

import (
	"context"
	"slices"
)

// erasable says what an erasure must search and clear in one table. Its fields are SQL.
type erasable struct {
	name string
	// at is when the row's event was received. The others are empty where the table has no such column.
	at, tenant, eventID, eventType, objectID string
	firstSource, facet                       string
	// keptColumns is set if the IDs are in the table's key, which cannot be updated. A row is then written again
	// with its new IDs, these columns and no content.
	keptColumns string
	// content lists what the row keeps of its event. If any of it mentions a value, the whole event is erased.
	content []string
	// hasContent is true of a row until clearContent has been applied to it.
	hasContent, clearContent string
	// remarks lists the errors, answers and details. They are cleared with their event, or if they mention a value themselves.
	remarks      []string
	clearRemarks string
}

const clearError = "error = if(error = '', '', '[erased]')"

// erasables lists every table that can hold a value. A new table needs its entry here, or a line in the test
// that says why it does not.
func (db *DB) erasables(ctx context.Context) ([]erasable, error) {
	storages, err := db.erasableStorages(ctx)
	return append([]erasable{{
		name: "events", at: "received_at", tenant: "tenant", eventID: "event_id", eventType: "event_type", objectID: "object_id", facet: "facet",
		content: []string{"payload", "headers"}, hasContent: "payload_kept != 'erased'", clearContent: "payload = '', headers = '', payload_kept = 'erased'",
	}, {
		name: "dead_letter_versions", at: "received_at", tenant: "tenant", eventID: "event_id", eventType: "event_type", objectID: "object_id",
		content: []string{"payload"}, hasContent: "payload_kept != 'erased'", clearContent: "payload = '', payload_kept = 'erased'",
		remarks: []string{"error"}, clearRemarks: clearError,
	}, {
		name: "attempts", at: "received_at", tenant: "tenant", eventID: "event_id", objectID: "object_id",
		remarks: []string{"error", "response"}, clearRemarks: clearError + ", response = ''",
	}, {
		name: "deliveries", at: "received_at", tenant: "tenant", eventID: "event_id",
		// A batch's IDs are in batch_deliveries too, so the row can lose them all.
		remarks:      []string{"if(empty(batch_event_ids) OR batch_event_ids = ['[erased]'], '', toJSONString(batch_event_ids))"},
		clearRemarks: "batch_event_ids = if(empty(batch_event_ids), [], ['[erased]'])",
	}, {
		name: "batch_deliveries", at: "received_at", tenant: "tenant", eventID: "event_id",
	}, {
		name: "changes", at: "at", tenant: "tenant",
		remarks: []string{"detail", "arrayStringConcat(event_ids, ' ')"}, clearRemarks: "detail = '[erased]', event_ids = []",
	}, {
		name: "reconcile_runs", at: "started_at", tenant: "tenant", remarks: []string{"error"}, clearRemarks: clearError,
	}}, slices.Concat(shapeErasables, storages)...), err
}
