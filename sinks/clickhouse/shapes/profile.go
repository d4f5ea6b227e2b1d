package shapes

import (
	"slices"
	"time"
)

const (
	// recentBodies is how many payloads are remembered, so that copies of one are evidence only once.
	recentBodies = 128
	maxVersions  = 32
	// minVersionEvents makes a version the one that a type has had.
	minVersionEvents = 5
)

// profile is what is known of one source's events of one type.
type profile struct {
	Key
	tracker  *Tracker
	root     node
	fields   int
	versions []*Field
	bodies   [recentBodies]uint64
	observed int

	walks  uint64
	walked []*node

	// batch names the last one that was learned from.
	batch uint64
	// dirty is set if anything is unsaved, and urgent if that is more than counts and times.
	dirty, urgent bool
	savedAt       time.Time
}

func (p *profile) newField(path, kind string, e *sample) *Field {
	p.urgent = true
	never := time.Unix(0, 0)
	return &Field{
		Key: p.Key, Path: path, JSONType: kind, FirstSeen: e.at, LastSeen: e.at, Tenant: e.tenant, EventID: e.id,
		Watch: Watch{MissAt: never, ReportedAt: never},
	}
}

// eachWatch calls judge with all that the walked event is evidence on. A field can be missed only where its
// parent is an object, and a type only where the field has another.
func (p *profile) eachWatch(judge func(n *node, f *Field, hit bool)) {
	for _, n := range p.walked {
		if n.inData {
			continue
		}
		if n.firstType() != typeNull {
			for kind, f := range n.types[:typeNull] {
				if f != nil {
					judge(n, f, n.was(jsonType(kind)))
				}
			}
		}
		if !n.was(typeObject) {
			continue
		}
		for key, child := range n.children {
			if key != AnyKey && child.presence != nil {
				judge(child, child.presence, child.walk == p.walks)
			}
		}
	}
}

func (p *profile) isCopy(e *sample) bool { return slices.Contains(p.bodies[:], e.bodyHash) }

// surprises walks an event, and reports whether it may be the first of a change.
func (p *profile) surprises(e *sample) bool {
	p.walk(e)
	if p.isCopy(e) {
		return false
	}
	found := p.versionLeft(e) != nil
	p.eachWatch(func(_ *node, f *Field, hit bool) { found = found || !hit && f.wouldSuspect(e, f.LastSeen) })
	return found
}

// observe learns from the event that was walked last.
func (p *profile) observe(e *sample) {
	p.dirty = true
	for _, n := range p.walked[1:] {
		p.see(n, e)
	}
	isCopy := p.isCopy(e)
	p.seeVersion(e, isCopy)
	if isCopy {
		return
	}
	p.bodies[p.observed%recentBodies] = e.bodyHash
	p.observed++
	p.eachWatch(func(n *node, f *Field, hit bool) { p.judge(n, f, hit, e) })
	for _, n := range slices.Backward(p.walked) {
		if n.hasDataKeys() {
			p.makeMap(n)
		}
	}
}

func (p *profile) see(n *node, e *sample) {
	if n.presence == nil {
		n.presence = p.newField(n.path, anyType, e)
		n.presence.Misses = uint32(min(p.observed, lateMisses))
	}
	n.presence.see(e)
	for kind := range typeCount {
		if !n.was(kind) {
			continue
		}
		if n.types[kind] == nil {
			n.types[kind] = p.newField(n.path, typeNames[kind], e)
			n.types[kind].Misses = min(n.presence.Hits, lateMisses)
		}
		n.types[kind].see(e)
	}
}

func (p *profile) judge(n *node, f *Field, hit bool, e *sample) {
	var result verdict
	if hit {
		result = f.hit(e)
	} else {
		result = f.miss(e, f.LastSeen)
	}
	p.urgent = p.urgent || result != unchanged
	if result != confirmed && result != ended {
		return
	}
	change := Change{Key: p.Key, Kind: FieldGone, Path: f.Path, FirstAt: f.MissAt, Tenant: f.MissTenant, EventID: f.MissEventID, ConfirmedAt: f.ReportedAt}
	if f.JSONType != anyType {
		if result == confirmed {
			f.Became = typeNames[n.firstType()]
		}
		change.Kind, change.Was, change.Became = TypeChanged, f.JSONType, f.Became
	}
	if result == ended {
		change.EndedAt = new(e.at)
	}
	p.tracker.changes = append(p.tracker.changes, change)
}

// makeMap forgets the keys of an object, since they are data.
func (p *profile) makeMap(n *node) {
	forgotten := n.size() - 1
	p.fields -= forgotten
	p.tracker.fields -= forgotten
	n.isMap, n.children, n.presence.IsMap = true, nil, true
	p.urgent = true
	p.tracker.maps = append(p.tracker.maps, Map{Key: p.Key, Path: n.path})
}

// versionLeft returns the API version that an event's tenant has had so far, if the event has one that is new to that tenant.
func (p *profile) versionLeft(e *sample) (left *Field) {
	if e.apiVersion == "" || len(p.versions) >= maxVersions {
		return nil
	}
	for _, version := range p.versions {
		switch {
		case !version.knows(e.tenantBits):
		case version.JSONType == e.apiVersion:
			return nil
		case version.Hits >= minVersionEvents && !e.at.Before(version.FirstSeen) && (left == nil || version.LastSeen.After(left.LastSeen)):
			left = version
		}
	}
	return left
}

func (p *profile) seeVersion(e *sample, isCopy bool) {
	if left := p.versionLeft(e); left != nil {
		p.urgent = true
		p.tracker.changes = append(p.tracker.changes, Change{
			Key: p.Key, Kind: VersionChanged, Was: left.JSONType, Became: e.apiVersion, FirstAt: e.at, Tenant: e.tenant, EventID: e.id, ConfirmedAt: e.at,
		})
	}
	i := slices.IndexFunc(p.versions, func(version *Field) bool { return version.JSONType == e.apiVersion })
	if i < 0 {
		if e.apiVersion == "" || len(p.versions) >= maxVersions {
			return
		}
		i = len(p.versions)
		p.versions = append(p.versions, p.newField(versionPath, e.apiVersion, e))
	}
	version := p.versions[i]
	version.see(e)
	version.Tenants |= e.tenantBits
	if !isCopy {
		version.hit(e)
	}
}
