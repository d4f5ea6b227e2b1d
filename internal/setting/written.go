package setting

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Written returns each text at or below a dotted path, by its own path, as the file has it. It expands no ${NAME}, so it
// needs no secret. The file must have been decoded, which refuses aliases that never end.
func (f *File) Written(path string) map[string]string {
	texts := map[string]string{}
	node, _ := f.find(path)
	collectTexts(node, path, texts)
	return texts
}

func collectTexts(node *yaml.Node, path string, texts map[string]string) {
	node = resolve(node)
	switch {
	case node == nil:
	case node.Kind == yaml.ScalarNode:
		texts[path] = node.Value
	case node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			collectTexts(item, path+"."+strconv.Itoa(i), texts)
		}
	default:
		for _, entry := range entries(node) {
			collectTexts(entry.value, path+"."+entry.key.Value, texts)
		}
	}
}
