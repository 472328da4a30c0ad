package tune

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-go/tenon/agent/eval"
)

func (t *Tuner[In, Want, Out]) split() (map[eval.Split][]eval.Case[In, Want], error) {
	if err := t.checkFields(); err != nil {
		return nil, err
	}
	return deal(t.Eval.Suite, t.Seed)
}

func deal[In, Want any](suite eval.Suite[In, Want], seed uint64) (map[eval.Split][]eval.Case[In, Want], error) {
	// Cases with one input form a group, or the proposer could see a test case under another id.
	var keys []string
	groups, sizes := map[string]eval.Split{}, map[eval.Split]int{}
	for _, c := range suite.Cases {
		input, _ := json.Marshal(c.Input) // Check has encoded it.
		key := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(input, "%d", seed)))
		if other := groups[key]; other != "" && c.Split != "" && other != c.Split {
			return nil, fmt.Errorf("%w: %s case %s has the same input as a %s case", eval.ErrInvalid, c.Split, c.ID, other)
		}
		keys, groups[key] = append(keys, key), cmp.Or(c.Split, groups[key])
	}
	for _, split := range groups {
		sizes[split]++
	}
	splits := []eval.Split{eval.Train, eval.Validation, eval.Test}
	shares := map[eval.Split]int{eval.Train: 4, eval.Validation: 3, eval.Test: 3}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if groups[key] == "" {
			groups[key] = slices.MinFunc(splits, func(a, b eval.Split) int { return sizes[a]*shares[b] - sizes[b]*shares[a] })
			sizes[groups[key]]++
		}
	}
	cases := map[eval.Split][]eval.Case[In, Want]{}
	for i, c := range suite.Cases {
		cases[groups[keys[i]]] = append(cases[groups[keys[i]]], c)
	}
	for _, split := range splits {
		if cases[split] == nil {
			return nil, fmt.Errorf("%w: no case is left for %s; tuning needs three or more with different inputs", eval.ErrInvalid, split)
		}
	}
	return cases, nil
}
