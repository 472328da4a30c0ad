// Package ids works on lists of identifiers.
package ids

import "slices"

// Unique returns the first occurrence of each id, in order.
func Unique(ids []int) []int {
	var unique []int
	for _, id := range ids {
		if !slices.Contains(unique, id) {
			unique = append(unique, id)
		}
	}
	return slices.Clip(unique)
}
