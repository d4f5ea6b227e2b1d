//go:build full

package clickhouse

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	wire "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// replicationLag is how long an insert waits for its quorum.
const replicationLag = 30 * time.Millisecond

// replicaProxy makes one server follow the rules of replicated tables behind a load balancer:
//
//   - With insert_quorum_parallel=0, a table refuses an insert while another waits for its quorum.
//   - An insert with no quorum can be lost with its replica.
//   - Each connection may reach a replica that is behind, until it has synced the table.
//     select_sequential_consistency does instead, but only in a table that has had no parallel insert.
//   - An ALTER is refused by a replica that has yet to apply the one before.
type replicaProxy struct {
	url string
	// timeOutQuorums answers the first insert with each token with code 319, although its rows are stored.
	timeOutQuorums atomic.Bool
	// dropAfterSync is how many more connections are closed as soon as they have synced.
	dropAfterSync atomic.Int64
	// replicaDown fails each mutation that waits for all replicas, with code 341.
	replicaDown atomic.Bool

	mu sync.Mutex
	// breaches has a line for each rule that a client broke.
	breaches map[string]bool
	// awaitingQuorum, parallel and altered are by table, and confirmed is by table and token.
	awaitingQuorum, parallel, altered, confirmed map[string]bool
}

func newReplicaProxy(t *testing.T, serverURL string) *replicaProxy {
	address, err := url.Parse(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := address.Host
	address.Host = listener.Addr().String()
	p := &replicaProxy{
		url: address.String(), breaches: map[string]bool{},
		awaitingQuorum: map[string]bool{}, parallel: map[string]bool{}, altered: map[string]bool{}, confirmed: map[string]bool{},
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, server)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, breach := range slices.Sorted(maps.Keys(p.breaches)) {
			t.Error(breach)
		}
	})
	return p
}

// unconfirmed counts the tokens whose insert timed out, and was not sent again.
func (p *replicaProxy) unconfirmed() (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, confirmed := range p.confirmed {
		if !confirmed {
			count++
		}
	}
	return count
}

// proxiedConn is one client's connection.
type proxiedConn struct {
	*replicaProxy
	client, server net.Conn
	synced         map[string]bool
	// timingOut is set for an insert that is to fail, and answerWithheld once its rows are on their way.
	timingOut                    bool
	answerWithheld, dropAnswered atomic.Bool
}

func (p *replicaProxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	c := &proxiedConn{replicaProxy: p, client: client, server: server, synced: map[string]bool{}}
	go c.forwardAnswers()
	// The driver writes a query at once and then waits, so one read has all of it.
	buffer := make([]byte, 1<<18)
	for reads := 1; ; reads++ {
		limit := len(buffer)
		if reads == 2 { // the greeting ends with an empty quota key, which is not answered
			limit = 1
		}
		n, err := client.Read(buffer[:limit])
		if err != nil {
			return
		}
		c.answerWithheld.Store(c.timingOut)
		packet := buffer[:n]
		var query wire.Query
		if packet[0] == proto.ClientQuery && query.DecodeAware(wire.NewReader(bytes.NewReader(packet[1:])), proto.DBMS_TCP_PROTOCOL_VERSION) == nil {
			body, refusal := c.judge(query)
			if refusal != nil {
				c.refuse(refusal)
				return
			}
			packet = bytes.Replace(packet, wireString(query.Body), wireString(body), 1)
		}
		if _, err := server.Write(packet); err != nil {
			return
		}
	}
}

func (c *proxiedConn) forwardAnswers() {
	defer c.client.Close()
	buffer := make([]byte, 1<<16)
	for {
		n, err := c.server.Read(buffer)
		if err != nil {
			return
		}
		ended := buffer[n-1] == proto.ServerEndOfStream
		if !c.answerWithheld.Load() {
			_, _ = c.client.Write(buffer[:n])
		} else if ended {
			c.refuse(&wire.Exception{Code: 319, Message: "the quorum's status is unknown"})
			return
		}
		if ended && c.dropAnswered.Load() {
			return
		}
	}
}

func (c *proxiedConn) refuse(exception *wire.Exception) {
	var packet wire.Buffer
	wire.ServerCodeException.Encode(&packet)
	exception.EncodeAware(&packet, proto.DBMS_TCP_PROTOCOL_VERSION)
	_, _ = c.client.Write(packet.Buf)
}

func wireString(text string) []byte {
	var buffer wire.Buffer
	buffer.PutString(text)
	return buffer.Buf
}

var (
	syncedTable   = regexp.MustCompile("^SYSTEM SYNC REPLICA `?(\\w+)`? LIGHTWEIGHT$")
	insertedTable = regexp.MustCompile("^INSERT INTO `?(\\w+)")
	alteredTable  = regexp.MustCompile("^ALTER TABLE `?(\\w+)")
	readTable     = regexp.MustCompile("FROM `?(\\w+)`?(?:[ )]|$)")
)

// judge returns the statement that the server is to run in the query's place, or the client's error.
func (c *proxiedConn) judge(query wire.Query) (string, *wire.Exception) {
	settings := map[string]string{}
	for _, setting := range query.Settings {
		settings[setting.Key] = setting.Value
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if table := syncedTable.FindStringSubmatch(query.Body); table != nil {
		c.synced[table[1]] = true
		c.dropAnswered.Store(c.dropAfterSync.Add(-1) >= 0)
		return "SET max_threads = DEFAULT", nil
	}
	if strings.Contains(query.Body, "engine") && strings.Contains(query.Body, "FROM system.tables") {
		return strings.Replace(query.Body, "engine", "concat('Replicated', engine)", 1), nil
	}
	if table := alteredTable.FindStringSubmatch(query.Body); table != nil {
		return query.Body, c.judgeAlter(table[1], settings)
	}
	if strings.HasPrefix(query.Body, "CREATE") {
		return query.Body, nil
	}
	for _, table := range readTable.FindAllStringSubmatch(query.Body, -1) {
		sequential := settings["select_sequential_consistency"] == "1" && !c.parallel[table[1]]
		// A migration that looks undone is only run again.
		if !c.synced[table[1]] && !sequential && table[1] != "schema_migrations" {
			c.breaches[table[1]+" was read on a replica that may be behind"] = true
		}
	}
	clear(c.synced)
	if table := insertedTable.FindStringSubmatch(query.Body); table != nil {
		return query.Body, c.judgeInsert(table[1], settings)
	}
	return query.Body, nil
}

func (c *proxiedConn) judgeAlter(table string, settings map[string]string) *wire.Exception {
	if settings["mutations_sync"] == "2" && c.replicaDown.Load() {
		return &wire.Exception{Code: 341, Message: "a replica is inactive"}
	}
	if _, isMutation := settings["mutations_sync"]; isMutation || table != eventsTable {
		return nil
	}
	// Every second try meets a replica that is behind.
	c.altered[table] = !c.altered[table]
	if !c.altered[table] {
		return &wire.Exception{Code: 517, Message: "the replica's metadata is out of date"}
	}
	return nil
}

func (c *proxiedConn) judgeInsert(table string, settings map[string]string) *wire.Exception {
	if settings["insert_quorum"] != "auto" {
		c.breaches["an insert into "+table+" had no quorum"] = true
		return nil
	}
	switch {
	case settings["insert_quorum_parallel"] != "0":
		c.parallel[table] = true
	case c.awaitingQuorum[table]:
		c.breaches[fmt.Sprintf("an insert into %s was refused with code 286", table)] = true
		return &wire.Exception{Code: 286, Message: "the previous insert has no quorum yet"}
	default:
		c.awaitingQuorum[table] = true
		c.mu.Unlock()
		time.Sleep(replicationLag)
		c.mu.Lock()
		c.awaitingQuorum[table] = false
	}
	if token := settings["insert_deduplication_token"]; token != "" && c.timeOutQuorums.Load() {
		_, seen := c.confirmed[table+token]
		c.confirmed[table+token], c.timingOut = seen, !seen
	}
	return nil
}
