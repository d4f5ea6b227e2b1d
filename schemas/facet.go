package schemas

import "strings"

// partMark comes before the name of a part in a facet. It is ASCII's unit separator, which no ID holds.
const partMark = "\x1f"

// PartFacet is the facet of an event that holds one part of its object, such as one property of a
// contact. A later event about that part makes it stale, and so does a later deletion of the whole.
func PartFacet(part string) string { return partMark + part }

// WholeFacet returns the facet of the whole object, if the version is that of a part.
func (v Version) WholeFacet() (facet string, isPart bool) {
	facet, _, isPart = strings.Cut(v.Facet, partMark)
	return facet, isPart
}

// PlainFacet names the versions that this one is compared with. Marking a facet as a part's does not change it.
func (v Version) PlainFacet() string { return strings.Replace(v.Facet, partMark, "", 1) }

// EndedBy reports whether the latest state of a whole object is a deletion that came no earlier than this version of a part.
func (v Version) EndedBy(value int64, stage int8) bool { return stage > 0 && value >= v.Value }

// Below reports whether v is an earlier state than the highest: a lower version, or the same at an earlier stage.
func (v Version) Below(highest Highest) bool {
	return v.Value < highest.Value || v.Value == highest.Value && v.Stage < highest.Stage
}

// FacetKey is where the highest version of one facet of an object is kept.
func FacetKey(object Hash, facet string) Hash {
	if facet == "" {
		return object
	}
	return HashOf(string(object[:]), facet)
}
