package console

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

var (
	errSignedOut = errors.New("your session has ended, because it was signed out")
	errUnchecked = errors.New("your session has ended, because this console has not reached Kafka since it started, and cannot tell who has signed out")
)

const (
	// syncSignOutsEvery bounds the sign-outs that a replica can have missed when Kafka goes down.
	syncSignOutsEvery = 5 * time.Second
	// signOutTimeout is how long a request waits for Kafka, which the console must work without.
	signOutTimeout = 3 * time.Second
	// signOutMargin keeps a sign-out past its session's end, for a replica whose clock is behind.
	signOutMargin = time.Hour
)

// signOuts is the sessions that were ended early. The control topic shares them among replicas, and keeps them across restarts.
type signOuts struct {
	started time.Time
	// reading lets requests that come together share one read of the topic.
	reading *semaphore.Weighted

	mu    sync.Mutex
	ended map[string]schemas.SignOut
	// unwritten are those that Kafka has yet to take.
	unwritten map[string]schemas.SignOut
	// readTo is the topic's end when it was last read, or -1.
	readTo int64
	// kafkaDown spares requests the wait for Kafka, until [signOuts.sync] has reached it again.
	kafkaDown bool
}

func newSignOuts() *signOuts {
	return &signOuts{
		started: time.Now(), reading: semaphore.NewWeighted(1), readTo: -1,
		ended: map[string]schemas.SignOut{}, unwritten: map[string]schemas.SignOut{},
	}
}

// check refuses a session that was signed out. It asks Kafka first, so that a sign-out counts on every replica as soon as it is answered.
func (s *signOuts) check(ctx context.Context, cluster *kafka.Cluster, session *sessionClaims) error {
	s.mu.Lock()
	kafkaDown := s.kafkaDown
	s.mu.Unlock()
	if !kafkaDown {
		// A caller that leaves says nothing about Kafka. If the read fails, what is known must do.
		_ = s.catchUp(context.WithoutCancel(ctx), cluster, signOutTimeout)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ended := s.ended[session.ID]; ended {
		return errSignedOut
	}
	if s.readTo < 0 && session.Began.Before(s.started) {
		return errUnchecked
	}
	return nil
}

func (s *signOuts) catchUp(ctx context.Context, cluster *kafka.Cluster, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := s.readNew(ctx, cluster)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kafkaDown = err != nil
	return err
}

// readNew reads the topic if it has grown.
func (s *signOuts) readNew(ctx context.Context, cluster *kafka.Cluster) error {
	ends, err := cluster.Admin.ListEndOffsets(ctx, cluster.Topics.Control())
	if err != nil {
		return err
	}
	if err := ends.Error(); err != nil {
		return err
	}
	end, _ := ends.Lookup(cluster.Topics.Control(), 0)
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reading.Release(1)
	if end.Offset == s.readTo { // only a holder of reading changes it
		return nil
	}
	facts, err := cluster.Facts(ctx)
	if err != nil {
		return err
	}
	stored, err := kafka.List[schemas.SignOut](facts, schemas.ControlSignOut)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.ended, stored)
	s.readTo = end.Offset
	return nil
}

// end signs a session out. If it fails, the session has ended here, and [signOuts.sync] tells the other replicas when it can.
func (s *signOuts) end(ctx context.Context, cluster *kafka.Cluster, session *sessionClaims) error {
	signOut := schemas.SignOut{Until: session.Until}
	s.mu.Lock()
	s.ended[session.ID], s.unwritten[session.ID] = signOut, signOut
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	return s.write(ctx, cluster, session.ID, signOut)
}

func (s *signOuts) write(ctx context.Context, cluster *kafka.Cluster, id string, signOut schemas.SignOut) error {
	if err := kafka.Put(ctx, cluster, schemas.ControlSignOut+id, signOut); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unwritten, id)
	return nil
}

// sync reads the others' sign-outs, writes those that Kafka lacks, and deletes those whose sessions have expired.
func (s *signOuts) sync(ctx context.Context, cluster *kafka.Cluster) error {
	if err := s.catchUp(ctx, cluster, readTimeout); err != nil {
		return err
	}
	s.mu.Lock()
	ended, unwritten := maps.Clone(s.ended), maps.Clone(s.unwritten)
	s.mu.Unlock()
	for id, signOut := range unwritten {
		if err := s.write(ctx, cluster, id, signOut); err != nil {
			return err
		}
	}
	for id, signOut := range ended {
		if time.Since(signOut.Until) < signOutMargin {
			continue
		}
		if err := cluster.Delete(ctx, schemas.ControlSignOut+id); err != nil {
			return err
		}
		s.mu.Lock()
		delete(s.ended, id)
		s.mu.Unlock()
	}
	return nil
}
