package setting

import "go.yaml.in/yaml/v3"

type entry struct{ key, value *yaml.Node }

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// isEmpty reports an absent key, or one with no value.
func isEmpty(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

// entries lists a mapping's own entries, repeats included, and then those that << adds to them.
func entries(node *yaml.Node) []entry {
	var all []entry
	taken := map[string]*yaml.Node{}
	visited := map[*yaml.Node]bool{} // a mapping can merge itself
	var add func(*yaml.Node)
	add = func(mapping *yaml.Node) {
		mapping = resolve(mapping)
		if mapping == nil || mapping.Kind != yaml.MappingNode || visited[mapping] {
			return
		}
		visited[mapping] = true
		var merged []*yaml.Node
		for i := 0; i < len(mapping.Content); i += 2 {
			key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
			switch from := taken[key.Value]; {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = append(merged, value.Content...)
			case key.Tag == "!!merge" && value.Kind == yaml.MappingNode:
				merged = append(merged, value)
			case from == nil || from == mapping:
				taken[key.Value] = mapping
				all = append(all, entry{key, value})
			}
		}
		for _, other := range merged {
			add(other)
		}
	}
	add(node)
	return all
}
