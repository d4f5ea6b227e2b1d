package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// gcHeadroom is how much garbage may gather between collections. Nearly all that is allocated dies
// with its event, so at Go's default a small heap is collected all the time, while any fixed higher
// percentage multiplies a large one.
const gcHeadroom = 128 << 20

// paceCollector sets the collector's percentage from the live heap, after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*gcHeadroom/(live[0].Value.Uint64()+1), 40), 400)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
