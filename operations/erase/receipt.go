package erase

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// The statuses of a [Receipt].
const (
	// StatusIncomplete is for a run that is under way, or was interrupted.
	StatusIncomplete = "incomplete"
	// StatusPending says that hookline shows nothing of the events, and that a later run must confirm the rest.
	StatusPending = "pending"
	// StatusConfirmed says that a run found nothing left, in Kafka or in ClickHouse.
	StatusConfirmed = "confirmed"
)

// namedOnReceipt keeps a receipt within a record of any topic.
const namedOnReceipt = 50

// Receipt is what an erasure has done so far. It holds no value.
type Receipt struct {
	ID        string    `json:"id"`
	Status    string    `json:"status" enum:"incomplete,pending,confirmed"`
	By        string    `json:"by" doc:"Who first ran it"`
	ErasedAt  time.Time `json:"erased_at"`
	CheckedAt time.Time `json:"checked_at" doc:"The time of the latest run"`
	Source    string    `json:"source,omitempty"`
	Tenant    string    `json:"tenant,omitempty"`
	Values    int       `json:"values" doc:"How many were given"`

	Events      int            `json:"events" doc:"This and the next three count what all runs have erased"`
	Rows        map[string]int `json:"rows" doc:"By ClickHouse table"`
	DeadLetters int            `json:"dead_letters"`
	Quarantined int            `json:"quarantined_requests"`

	Drop            bool              `json:"drop" doc:"Processors drop the unfinished events, and do not finish them"`
	UnfinishedCount int               `json:"unfinished_count"`
	Unfinished      []UnfinishedEvent `json:"unfinished" doc:"The first 50 that the latest run found"`
	Topics          []TopicCopies     `json:"topics"`
	ConfirmAfter    time.Time         `json:"confirm_after,omitzero" doc:"The latest of the topics' dates"`
	Notes           []string          `json:"notes"`
}

// Receipts lists the receipt of each erasure, newest first.
func Receipts(ctx context.Context, cluster *kafka.Cluster) ([]Receipt, error) {
	latest := kafka.Facts{}
	for record, err := range cluster.Scan(ctx, cluster.Topics.Erasures()) {
		if err != nil {
			return nil, operations.ExplainMissingTopic(err)
		}
		if key := string(record.Key); strings.HasPrefix(key, schemas.ReceiptKey) && record.Value != nil {
			latest[key] = slices.Clone(record.Value)
		}
	}
	byID, err := kafka.List[Receipt](latest, schemas.ReceiptKey)
	receipts := slices.AppendSeq([]Receipt{}, maps.Values(byID))
	slices.SortFunc(receipts, func(a, b Receipt) int { return cmp.Or(b.ErasedAt.Compare(a.ErasedAt), cmp.Compare(a.ID, b.ID)) })
	return receipts, err
}

// openReceipt returns the erasure's receipt so far, with nothing of what its last run left.
func (p *Plan) openReceipt(ctx context.Context, by string) (Receipt, error) {
	all, err := Receipts(ctx, p.inst.Cluster)
	receipt := Receipt{ID: p.record.ID, By: by, ErasedAt: p.record.At.UTC(), Values: p.values, Rows: map[string]int{}}
	if i := slices.IndexFunc(all, func(r Receipt) bool { return r.ID == receipt.ID }); i >= 0 {
		receipt = all[i]
	}
	if names := p.record.Sources; len(names) > 0 {
		receipt.Source = names[len(names)-1]
	}
	receipt.Tenant = p.set.EraseText(p.record.Tenant, receipt.Source, p.record.Tenant, time.Time{})
	receipt.Status, receipt.CheckedAt, receipt.ConfirmAfter = StatusIncomplete, time.Now().UTC(), time.Time{}
	receipt.UnfinishedCount, receipt.Unfinished, receipt.Topics, receipt.Notes = 0, []UnfinishedEvent{}, []TopicCopies{}, []string{}
	return receipt, err
}

func (r *Receipt) save(ctx context.Context, cluster *kafka.Cluster) error {
	value, err := json.Marshal(r)
	if err == nil {
		err = cluster.Write(ctx, &kgo.Record{Topic: cluster.Topics.Erasures(), Key: []byte(schemas.ReceiptKey + r.ID), Value: value})
	}
	if err != nil {
		return fmt.Errorf("store the receipt: %w", err)
	}
	return nil
}
