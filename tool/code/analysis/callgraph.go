package analysis

import (
	"cmp"
	"slices"
)

// topLevel names the code of a file that is in no function.
const topLevel = "(top level)"

// A routine is a function whose body was read, in any language.
type routine struct {
	Function
	path  string
	sites []site
	// declared is set once a scanner has passed the name in its header.
	declared bool
}

// A site is one call.
type site struct {
	// Call describes the callee.
	Call
	line int
	// effect is a kind of I/O, or the slow pattern that the call is when it stands in a loop.
	effect ObservationKind
	// targets are the routines that it calls or, if Indirect, may call.
	targets []*routine
	// reference is set if the function is only named.
	reference bool
}

func (r *routine) slow(kind ObservationKind, line int, detail string) {
	r.Slow = append(r.Slow, Observation{kind, line, detail})
}

// patternOf returns what a call with an effect amounts to in a loop, or "".
func patternOf(effect ObservationKind) ObservationKind {
	switch effect {
	case DatabaseIO, NetworkIO:
		return QueryInLoop
	case FileIO, ProcessIO:
		return IOInLoop
	case ConsoleIO, StreamIO:
		return ""
	}
	return effect
}

// A callGraph has the callers of each routine.
type callGraph map[*routine][]Call

func newCallGraph(routines []*routine) callGraph {
	graph := callGraph{}
	for _, r := range routines {
		for _, s := range r.sites {
			for _, target := range s.targets {
				graph[target] = append(graph[target], Call{r.Qualified(), r.path, s.line, s.InLoop, s.Indirect})
			}
		}
	}
	return graph
}

// describe completes what is known of a routine with what its calls tell.
func (g callGraph) describe(r *routine) Function {
	f := r.Function
	slices.SortStableFunc(g[r], func(a, b Call) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	f.Callers, f.Recursive = slices.Compact(g[r]), reachesItself(r)
	listed := map[Call]int{}
	for _, s := range r.sites {
		if s.reference {
			continue
		}
		callee := s.Call
		callee.InLoop = false
		if _, ok := listed[callee]; !ok {
			listed[callee], f.Callees = len(f.Callees), append(f.Callees, callee)
		}
		if s.effect != "" && patternOf(s.effect) != s.effect {
			f.IO = append(f.IO, Observation{s.effect, s.line, s.Name})
		}
		if s.InLoop {
			f.Callees[listed[callee]].InLoop = true
			f.Slow = append(f.Slow, slowCall(s)...)
		}
	}
	slices.SortStableFunc(f.Slow, func(a, b Observation) int { return a.Line - b.Line })
	f.Slow, f.IO = slices.Compact(f.Slow), slices.Compact(f.IO)
	f.Errors = ErrorHandling{sortedSet(f.Errors.Handled), sortedSet(f.Errors.Raised), sortedSet(f.Errors.Ignored)}
	return f
}

// slowCall judges a call in a loop by its own effect, or by those of the calls one level down.
func slowCall(s site) []Observation {
	if pattern := patternOf(s.effect); pattern != "" {
		return []Observation{{pattern, s.line, s.Name}}
	}
	if len(s.targets) == 1 && !s.Indirect {
		for _, inner := range s.targets[0].sites {
			// A helper that scans or sorts most often does so to its own argument.
			if pattern := patternOf(inner.effect); pattern != "" && pattern != NestedScan && pattern != SortInLoop && !inner.reference {
				return []Observation{{pattern, s.line, inner.Name + " in " + s.Name}}
			}
		}
	}
	return nil
}

func reachesItself(start *routine) bool {
	seen := map[*routine]bool{}
	for queue := []*routine{start}; len(queue) > 0; queue = queue[1:] {
		for _, s := range queue[0].sites {
			if s.Indirect {
				continue
			}
			for _, target := range s.targets {
				if target == start {
					return true
				}
				if !seen[target] {
					seen[target], queue = true, append(queue, target)
				}
			}
		}
	}
	return false
}
