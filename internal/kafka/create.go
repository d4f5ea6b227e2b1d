package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/internal/setting"
)

// create makes a topic. A managed service protects some settings and caps others, so if the cluster refuses
// the spec, create tries once more with the settings that it allows.
func (c *Cluster) create(ctx context.Context, spec TopicSpec) error {
	spec, err := c.fitted(ctx, spec)
	if err != nil {
		return err
	}
	err = c.requestTopic(ctx, spec, spec.Configs, false)
	if !refusedByPolicy(err) {
		return err
	}
	allowed, err := c.allowedConfigs(ctx, spec)
	if err != nil {
		return err
	}
	return c.requestTopic(ctx, spec, allowed, false)
}

func refusedByPolicy(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig)
}

// requestTopic asks for a topic with these configs. With validateOnly, the cluster says what it would answer.
func (c *Cluster) requestTopic(ctx context.Context, spec TopicSpec, configs map[string]string, validateOnly bool) error {
	values := map[string]*string{}
	for name, value := range configs {
		values[name] = &value
	}
	request := c.Admin.CreateTopics
	if validateOnly {
		request = c.Admin.ValidateCreateTopics
	}
	responses, err := request(ctx, spec.Partitions, spec.Replicas, values, spec.Name)
	response := responses[spec.Name]
	if err == nil {
		err = response.Err
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("create topic %s: %w %s", spec.Name, err, response.ErrMessage)
	}
	return nil
}

// allowedConfigs asks about the spec's configs one at a time, because each service words its refusals
// differently. The cluster's own value stands in for a refused one, and [checkSettings] judges that value.
// The size limit and the retention are the user's to choose, so a refusal of either is an error.
func (c *Cluster) allowedConfigs(ctx context.Context, spec TopicSpec) (map[string]string, error) {
	allowed := map[string]string{cleanupPolicy: spec.Configs[cleanupPolicy]}
	if err := c.requestTopic(ctx, spec, allowed, true); err != nil {
		return nil, fmt.Errorf("%w: check kafka.partitions and kafka.replicas against the cluster's rules, or give its owners the output of `hookline migrate --print`", err)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Configs)) {
		err := c.validateWith(ctx, spec, allowed, name, spec.Configs[name])
		switch {
		case err == nil:
			allowed[name] = spec.Configs[name]
		case !refusedByPolicy(err):
			return nil, err
		case name == maxMessageBytes && c.cfg.MaxMessageBytes > 1<<20:
			return nil, c.explainSizeCap(ctx, spec, allowed, err)
		case name == retentionMS && spec.Configs[name] == c.retention() && !slices.Contains(c.cfg.Accept, name):
			return nil, fmt.Errorf("%w: lower kafka.retention to what the cluster allows, or add %q to kafka.accept to take its default", err, name)
		default:
			c.log.Debug("the cluster refuses a setting, so the topic gets its default", "topic", spec.Name, "setting", name)
		}
	}
	return allowed, nil
}

func (c *Cluster) validateWith(ctx context.Context, spec TopicSpec, configs map[string]string, name, value string) error {
	configs = maps.Clone(configs)
	configs[name] = value
	return c.requestTopic(ctx, spec, configs, true)
}

// explainSizeCap finds the most MiB that the cluster allows, and says to configure that. hookline does not
// lower the limit by itself: an ingress that starts while Kafka is down knows only the config, and would
// answer 200 to an event that the topic can never take.
func (c *Cluster) explainSizeCap(ctx context.Context, spec TopicSpec, allowed map[string]string, refusal error) error {
	fits, tooMany := int64(1), (int64(c.cfg.MaxMessageBytes)-1)>>20+1
	for tooMany-fits > 1 {
		middle := (fits + tooMany) / 2
		switch err := c.validateWith(ctx, spec, allowed, maxMessageBytes, strconv.FormatInt(middle<<20, 10)); {
		case err == nil:
			fits = middle
		case refusedByPolicy(err):
			tooMany = middle
		default:
			return err
		}
	}
	limit := setting.Size(fits << 20)
	return fmt.Errorf("%w: set kafka.max_message_bytes: %s, the most that this cluster allows. Events above %s are then refused with 413", refusal, limit, limit-Envelope)
}
