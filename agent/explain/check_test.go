package explain_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/explain"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

const poolSource = `package pool
type Pool struct{}
// Acquire waits until a connection is free, and
// never opens more than maxOpen of them.
func (p *Pool) Acquire(name string) *Conn {
	if p.closed {
		panic(fmt.Sprintf("pool: cannot acquire '%s' after Close", name))
	}
	limit := 50
	p.waitForSlot(limit)
	return p.idle.pop()
}
`

// pool returns a repository, and the lines of it that were read: all but those of unread.go.
func pool(t testing.TB) (*workspace.Workspace, []code.Span) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"pool.go":   strings.ReplaceAll(poolSource, "\n", "\r\n"),
		"tree.go":   strings.Repeat("// A line.\n", 600),
		"types.py":  "def to_bool(text: str) -> bool:\n    return text in TRUE_WORDS\n",
		"a.ipynb":   `{"cells": [{"cell_type": "code", "source": ["x = load(\"a\")\n", "plot(x)"]}]}`,
		"unread.go": "package pool\n\nfunc drainIdle() {}\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = ws.Close() })
	return ws, []code.Span{{Path: "pool.go", Start: 1, End: 12}, {Path: "tree.go", Start: 1, End: 600}, {Path: "types.py", Start: 1, End: 2}}
}

// fenced lets a test write ' for a backtick and ~ for an apostrophe.
var fenced = strings.NewReplacer("'", "`", "~", "'").Replace

func checkAnswer(t *testing.T, ws *workspace.Workspace, shown []code.Span, answer string) explain.Checked {
	checked, err := explain.CheckAnswer(t.Context(), ws, `Does "the pool is quite full" come from TryAcquire?`, fenced(answer), shown)
	require.NoError(t, err)
	return checked
}

func places(checked explain.Checked) string {
	var got []string
	for _, citation := range checked.Citations {
		if got = append(got, citation.String()); !citation.Verified {
			got[len(got)-1] += "!"
		}
	}
	return strings.Join(got, " ")
}

func TestNothingThatLooksLikeACitationIsPassedOver(t *testing.T) {
	ws, shown := pool(t)
	cases := map[string]string{
		"'pool.go:1-9', ':9000-9010'; tree.go L9000":  "pool.go:1-9 pool.go:9000-9010! tree.go:9000!",
		"tree.go:4 and later :486-490":                "tree.go:4 tree.go:486-490",
		"'tree.go:4, :9' (:11)":                       "tree.go:4 tree.go:9 tree.go:11",
		"tree.go:489, 537":                            "tree.go:489 tree.go:537",
		"tree.go:489, 9537 handle it":                 "tree.go:489 tree.go:9537!",
		"'tree.go:489', '537-540' and 9000.":          "tree.go:489 tree.go:537-540 tree.go:9000!",
		"tree.go, lines 3, 5 and 7 do":                "tree.go:3 tree.go:5 tree.go:7",
		"tree.go L468-472, L480–L482":                 "tree.go:468-472 tree.go:480-482",
		"'tree.go' (L468)":                            "tree.go:468",
		"tree.go: 3-9":                                "tree.go:3-9",
		"In 'tree.go' it loops (lines 311-313).":      "tree.go:311-313",
		"See pool.go:3.\n\nIt loops (lines 311-313).": "pool.go:3 pool.go:311-313!",
		"Lines 3-4 are the start of tree.go.":         "tree.go:3-4",
		"It loops (lines 311-313).":                   ":311-313!",
		"It loops (':311').":                          ":311!",

		"https://github.com/o/pool/blob/main/tree.go#L3-L9":                "tree.go:3-9",
		"[it](https://github.com/o/pool/blob/a/b/tree.go?plain=1#L3C2-L9)": "tree.go:3-9",
		"https://gitlab.com/g/o/pool/-/blob/main/tree.go#L3-9000":          "tree.go:3-9000!",
		"https://bitbucket.org/o/pool/src/main/tree.go#lines-3:9000":       "tree.go:3-9000!",
		"https://github.com/o/pool/blob/main/fake.go#L3":                   "fake.go:3!",
		"https://github.com/o/pool/blob/0123abc/tree.go#L3":                "tree.go:3!",

		"See tree.go:63 and 9000 for the rest.": "tree.go:63 tree.go:9000!",
		"See tree.go:63 and 9000":               "tree.go:63 tree.go:9000!",
		"See tree.go (9000-9010).":              "tree.go:9000-9010!",
		"| File | Lines |\n|---|---|\n| tree.go | 9000-9010 |\n| 'pool.go' | '3-4' |": "tree.go:9000-9010! pool.go:3-4",
		"See tree.go:3. It is freed at ':9000'.":                                      "tree.go:3 tree.go:9000!",
		"See net/http/server.go:2220.":                                                "net/http/server.go:2220!",
		"It wraps the standard library in wrap/fake.go:3.":                            "wrap/fake.go:3!",

		"It gives 404 at tree.go:3 and 905 for the rest.":                            "tree.go:3",
		"See tree.go:3, tree.go (904) and pool.go (20-30 workers).":                  "tree.go:3",
		"See tree.go:3. Start it on ':8080'. It runs at ':3000'. Run it on ':9000'.": "tree.go:3",
		"See tree.go:3. net/http/server.go:2220 is the standard library~s.":          "tree.go:3",

		"tree.go:3 - 12 times": "tree.go:3",
		"tree.go:3 listens on ':8080', at 10:30, and takes 's[:5]'.": "tree.go:3",
		"tree.go:3 fills the L2 cache. In tree.go: 3 retries.":       "tree.go:3",
		`tree.go:3 fails on line 2 of the input, with "bad line 7".`: "tree.go:3",
	}
	for _, dash := range []string{"-", "‐", "‑", "‒", "–", "—", "―", "−", "－", "--", " — ", "..", "...", "..=", "…", " to ", " through "} {
		cases["tree.go:475"+dash+"9000"] = "tree.go:475-9000!"
		cases["tree.go (lines 475"+dash+"480)"] = "tree.go:475-480"
	}
	for text, want := range cases {
		checked := checkAnswer(t, ws, shown, text)
		assert.Equal(t, want, places(checked), text)
		assert.Equal(t, strings.Contains(want, "!"), strings.Contains(checked.Text, "[unverified]"), text)
	}
	assert.Equal(t, "tree.go:9000! pool.go:3", places(explain.Check(ws, "See tree.go:~9000 and pool.go, line ~3.", shown)))
	assert.Equal(t, []string{"line 3-4: no file is named for these lines"}, checkAnswer(t, ws, shown, "See lines 3-4.").Misses())
}

func TestALinkMustLeadToThisRepository(t *testing.T) {
	ws, shown := pool(t)
	for _, args := range [][]string{{"init", "-q"}, {"remote", "add", "origin", "git@example.com:Owner/pool.git"}} {
		require.NoError(t, exec.CommandContext(t.Context(), "git", append([]string{"-C", ws.Dir()}, args...)...).Run())
	}
	ws, err := workspace.Open(ws.Dir(), workspace.Options{})
	require.NoError(t, err)
	defer ws.Close()
	checked := checkAnswer(t, ws, shown, "https://example.com/owner/pool/blob/main/tree.go#L3 [and](https://example.com/else/pool/blob/main/tree.go#L4)")
	assert.Equal(t, []string{"tree.go:4: the link leads to another repository"}, checked.Misses())
	assert.True(t, strings.HasSuffix(checked.Text, "#L4) [unverified]"), checked.Text)
}

func TestQuotationsMustBeInTheCitedFile(t *testing.T) {
	ws, shown := pool(t)
	for text, want := range map[string]string{
		"In pool.go:9-10:\n'''go\nlimit:=50\n    p.waitForSlot( limit )\n'''":                         "pool.go:9-10",
		"'''go\n// pool.go:6-11\nif p.closed {\n\t// ...\n}\n…\nreturn p.idle.pop()\n'''":             "pool.go:6-11",
		"1. It waits:\n\n   '''go\n   9\tlimit := 50 // pool.go:9\n   '''":                            "pool.go:9",
		"'''go\n// pool.go\nlimit := 50\n'''":                                                         "pool.go:9",
		`The comment says "a connection is free, and never opens more" (pool.go:3-4).`:                "pool.go:3-4",
		"From pool.go:3:\n\n> Acquire waits until … never opens\n> more than 'maxOpen'.":              "pool.go:3-4",
		`It panics with "pool: cannot acquire ~db~ after Close" (pool.go:7).`:                         "pool.go:7",
		"'''go\n// pool.go:9\nlimit := 50\n\n// tree.go:1\n// A line.\n'''":                           "pool.go:9 tree.go:1",
		"'''go\npool.go:9: limit := 50\n'''":                                                          "pool.go:9",
		`Callers wait "in the order in which they came", so none starves (pool.go:3).`:                "miss",
		"For example, 'Acquire' (pool.go:5) does this instead:\n'''go\nlimit := 5\n'''":               "miss",
		"As you see at pool.go:9, it is low:\n'''go\nlimit := 5\n'''":                                 "miss",
		"See pool.go:5. To get a connection:\n'''go example\nc := p.Acquire(name) // pool.go:5\n'''":  "",
		"'Acquire' (pool.go:5) is called like this:\n'''go example\nc := p.Acquire(name)\n'''":        "",
		"The calls:\n'''\npool.go:5 Acquire()\n  -> pool.go:10 waitForSlot()\n'''":                    "",
		"It prints this error (pool.go:7):\n'''text\npanic: pool: cannot acquire\nexit status 2\n'''": "",
		"In a.ipynb:\n'''python\nx = load(\"a\")\nplot(x)\n'''":                                       "a.ipynb:1",
		"In pool.go:9:\n'''go\nlimit := [REDACTED]\n'''":                                              "pool.go:9",
		"It sets 'limit := 50' (pool.go:9).":                                                          "pool.go:9",

		"In pool.go:9:\n'''go\nlimit := 5\n'''":                                     "miss",
		"In pool.go:9:\n\n    limit := 5\n":                                         "miss",
		"In pool.go:9:\n'''\nlimit := 5\n'''":                                       "miss",
		"For example, in pool.go:9:\n'''go\nlimit := 5\n'''":                        "miss",
		"You can see it in pool.go:9:\n'''go\nlimit := 5\n'''":                      "miss",
		"If it is full, the caller (pool.go:9) would wait:\n'''go\nlimit := 5\n'''": "miss",
		"'''go\nlimit := 5\n'''\n(pool.go:9)":                                       "miss",
		"It grows:\n'''go\nfunc (p *Pool) Grow() {}\n'''":                           "miss",
		"In tree.go:9:\n'''go\nlimit := 50\n'''":                                    "miss",
		"In pool.go:9-11:\n'''go\nlimit := 50\nreturn p.idle.pop()\n'''":            "miss",
		`The comment says "connections are reused in order" (pool.go:3).`:           "miss",
		"Sie sind “always reused in their order” (pool.go:3).":                      "miss",
		"The docs put it so:\n\n> Connections are reused in order.":                 "miss",
		"> Connections are reused in order.\n> — pool.go:3":                         "miss",
		"It panics with 'pool: the queue is too long' (pool.go:7).":                 "miss",
		"It checks 'if p.closed && limit > 0' (pool.go:6).":                         "miss",
		"See pool.go:5. Example:\n'''go\nc := p.Acquire(\"db\")\n'''":               "",
		"To change pool.go:9, you could write:\n'''go example\nlimit := 5\n'''":     "",
		"See pool.go:5.\n'''sh\ngo test ./...\n'''":                                 "",
		`This is "first come, first served", in short (pool.go:10).`:                "",
		`No error says "the pool is quite full" (pool.go:7).`:                       "",
		"See pool.go:5.\n\n> **Note:** a closed pool is of no use any longer.":      "",
	} {
		checked := checkAnswer(t, ws, shown, text)
		var got []string
		for _, quote := range checked.Quotes {
			if got = append(got, quote.String()); !quote.Verified {
				got[len(got)-1] = "miss"
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), text)
		assert.Equal(t, want == "miss", strings.Contains(checked.Text, "[unverified]"), text)
	}
}

func TestABlockIsJudgedByItsPlaceAndNotByItsWording(t *testing.T) {
	ws, shown := pool(t)
	const method, call = "\nfunc (p *Pool) growFast() {\n\tp.cache.Fill()\n}\n'''", "\np := pool.New()\np.Acquire(\"db\")\n'''"
	for _, text := range []string{
		"As its name suggests, it grows (pool.go:5-12):\n'''go" + call,
		"pool.go:5-12 effectively does this:\n'''go" + call,
		"You can call it directly, here is its definition from pool.go:5-12:\n'''go" + call,
		"Here is pool.go:5-12:\n'''text" + method,
		"Here is pool.go:5-12:\n'''go example" + call,
		"Example:\n'''go\n// pool.go:5" + call,
		"It grows (pool.go:5). Your request goes here:\n'''go" + call,
		"Internally the pools use this method:\n'''go" + method,
		"This is the code that handles your request:\n'''go" + method,
		"Hex is refused early:\n'''go\nif isHex(name) {\n\treturn nil\n}\n'''",
		"### Usage of the pool\n'''go" + method,
		"It converts:\n'''python\ndef to_bool(text):\n    return True\n'''",
		"It converts:\n'''python\ndef to_int(self):\n    return 1\n'''",
	} {
		checked := checkAnswer(t, ws, shown, text)
		assert.Len(t, checked.Misses(), 1, text)
		assert.Zero(t, checked.Examples, text)
	}
	for _, text := range []string{
		"It waits (pool.go:5).\n\nA minimal program that shows this:\n'''go" + call,
		"Zum Beispiel:\n'''go example" + call,
		"Zum Beispiel:\n'''go\nimport \"pool\"" + call,
		"It could grow:\n'''go example" + method,
		"You could add this:\n'''go" + method,
		"Try a wrapper:\n'''go\ntype Conn struct{}\nfunc (c *Conn) Ping() {}\n'''",
	} {
		checked := checkAnswer(t, ws, shown, text)
		assert.Empty(t, checked.Misses(), text)
		assert.Equal(t, 1, checked.Examples, text)
	}
}

func TestABlockMustBeInTheLinesThatIntroduceIt(t *testing.T) {
	ws, shown := pool(t)
	const miss = "'limit := 50': that is not in the cited lines, but at pool.go:9"
	for lead, want := range map[string]string{
		"At pool.go:5-7:\n'''go":                  miss,
		"At pool.go:2:\n'''go":                    miss,
		"At pool.go:11:\n'''go":                   miss,
		"'''go\n// pool.go:1-3":                   miss,
		"At pool.go:1-3, 9:\n'''go":               "",
		"In 'Acquire' (pool.go:5):\n'''go":        "",
		"After pool.go:6-8, it does this:\n'''go": "",
	} {
		assert.Equal(t, fenced(want), strings.Join(checkAnswer(t, ws, shown, lead+"\nlimit := 50\n'''").Misses(), "\n"), lead)
	}
}

func TestDroppingEveryCitationIsNoCorrection(t *testing.T) {
	answer, err := ask(t, pt.Script(pt.Say("It doubles (net/retry.go:9000)."), pt.Say("It doubles.")), "backoff")
	require.NoError(t, err)
	assert.Equal(t, []string{"The first answer failed its check, and the correction dropped every citation."}, answer.Misses())
	assert.Equal(t, runs.OutcomeFailed, answer.RunOutcome())
	assert.True(t, explain.Dialogue{answer}.Found())
	assert.Equal(t, "It doubles.\n\n[citations dropped]", answer.Text)
}

func TestNamesMustOccurInTheRepository(t *testing.T) {
	ws, shown := pool(t)
	for text, want := range map[string]string{
		"'Acquire', '(*Pool).Acquire', 'p.idle.pop()', 'drainIdle' and 'TRUE_WORDS'": "Acquire Pool.Acquire p.idle.pop drainIdle TRUE_WORDS",

		"It calls 'Pool.Rebalance(ctx)' and 'waitFor'.":                        "Pool.Rebalance! waitFor!",
		"'Swell', 'grow()', 'MAX_IDLE', 'Pool::grow'":                          "Swell! grow! MAX_IDLE! Pool::grow!",
		"The 'shrink' method, and 'self.size'.":                                "shrink! self.size!",
		"If 'p.isFull() && p.closed', see 'grow.go'.":                          "p.isFull! grow.go!",
		"'Pool.Flush' and 'types.to_int' are not standard.":                    "Pool.Flush! types.to_int!",
		"A full pool would block, so it calls 'growPool'.":                     "growPool!",
		"If you call it twice, 'growPool' runs.":                               "growPool!",
		"'strings.Cut', 'ServeHTTP', 'os.path.join', 'len()'":                  "",
		"'KeyError' and 'TryAcquire'":                                          "",
		"'nil', 'GET', '/users/{userID}', '--dry-run', '0xFF', '\"someText\"'": "",

		"You can call 'Pool.EnableCache()' (pool.go:5).":                    "Pool.EnableCache!",
		"You can call 'Pool.EnableCache()'.":                                "Pool.EnableCache!",
		"It has helpers such as 'growFast' and 'lookUpIdle' (pool.go:5-9).": "growFast! lookUpIdle!",
		"You can call 'growFast'. 'growFast' locks (pool.go:5).":            "growFast!",
		"Pool~s 'growFast', the manager~s 'growSlow', and it~s 'growNow'.":  "growFast! growSlow! growNow!",
		"'findIdle' returns nothing if the pool is closed.":                 "findIdle!",
		"I searched for 'routeCache' and found nothing.":                    "",
		"It is stricter than gorilla~s 'StrictSlash' (pool.go:5).":          "",
		"You could add a 'Pool.Resize' method after pool.go:12.":            "",

		"There is no 'Resize' or 'Shrink', and 'Grow' does not exist.": "",
		"You could add a 'Resize' method. 'Resize' then locks.":        "",
		"A name such as 'readReplica', or 'myPool'.":                   "",
		"Example:\n'''go\nfunc openAll() {}\n'''\n'openAll' opens.":    "",
	} {
		checked := checkAnswer(t, ws, shown, text)
		var got []string
		for _, name := range checked.Names {
			if got = append(got, name.Name); !name.Verified {
				got[len(got)-1] += "!"
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), text)
	}
}

func TestAnInventionGoesBackOnceAndIsThenMarked(t *testing.T) {
	ws, _ := pool(t)
	p := pt.Always(pt.Say(fenced("'Acquire' calls 'Pool.Grow' ('pool.go:5-12', ':9000'):\n\n'''go\n// pool.go:9\nlimit := 50\np.Grow(limit)\n'''\n\nExample:\n\n'''go\np.Acquire(\"db\")\n'''")))
	answer, err := (&explain.Explainer{Provider: p}).Open(ws).Ask(t.Context(), "How does Acquire wait?")
	require.NoError(t, err)
	require.Len(t, p.Requests(), 2)
	assert.Contains(t, p.Requests()[0].Messages[0].Text(), "Copy it exactly")
	for _, miss := range answer.Misses() {
		assert.Contains(t, p.Requests()[1].Messages[2].Text(), miss)
	}
	assert.Equal(t, runs.OutcomeFailed, answer.RunOutcome())
	assert.Equal(t, fenced(`'Acquire' calls 'Pool.Grow' [unverified] ('pool.go:5-12', ':9000' [unverified]):

'''go
// pool.go:9
limit := 50
p.Grow(limit)
'''
[unverified]

Example:

'''go
p.Acquire("db")
'''

Citations verified: 2 of 3. Quotations found in their files: 0 of 1. Names found in the repository: 1 of 2. The reasoning and 1 example block were not checked.
- pool.go:9000: the file ends at line 12
- 'limit := 50 p.Grow(limit)': that is not in pool.go; the first line that differs is 'p.Grow(limit)'
- 'Pool.Grow': 'Grow' is nowhere in the repository
`), answer.Markdown())
}

func TestAnAnswerWithoutCitationsGoesBackOnceIfThereWasEvidence(t *testing.T) {
	p := pt.Script(pt.Say("It doubles."), pt.Say("It doubles (net/retry.go:4)."))
	answer, err := ask(t, p, "backoff")
	require.NoError(t, err)
	assert.Contains(t, p.Requests()[1].Messages[2].Text(), "cites no lines")
	assert.Equal(t, runs.OutcomePassed, answer.RunOutcome())

	for noEvidence, calls := range map[bool]int{false: 2, true: 1} {
		answer, err = (&explain.Explainer{Provider: pt.Always(pt.Say("It doubles.")), NoEvidence: noEvidence}).Open(repository(t)).Ask(t.Context(), "backoff")
		require.NoError(t, err)
		assert.Equal(t, calls, answer.Summary.ModelCalls)
		assert.Equal(t, runs.OutcomeNotChecked, answer.RunOutcome())
	}
}

func TestAResumeChecksTheNamesAgain(t *testing.T) {
	ws, _ := pool(t)
	// The journal is in the repository and has the answer, but is no place where a name occurs.
	manager := &runs.Manager{Store: runs.NewFileStore(filepath.Join(ws.Dir(), runs.DefaultDir))}
	p := pt.Always(pt.Say("It calls `drainIdle` and `growIdle` (pool.go:10)."))
	misses := func() string {
		var answer *explain.Answer
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "explain", ID: "x"}, "Acquire", func(ctx context.Context, question string) (_ int, err error) {
			answer, err = (&explain.Explainer{Provider: p}).Open(ws).Ask(ctx, question)
			require.NoError(t, err)
			return 0, assert.AnError // Leaves the run unfinished.
		})
		require.ErrorIs(t, err, assert.AnError)
		return fmt.Sprint(answer.Misses())
	}
	assert.Equal(t, "[`growIdle`: that name is nowhere in the repository]", misses())
	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "grow.go"), []byte("func growIdle() {}\n"), 0o600))
	assert.Equal(t, "[]", misses())
	require.NoError(t, os.Remove(filepath.Join(ws.Dir(), "unread.go")))
	assert.Equal(t, "[`drainIdle`: that name is nowhere in the repository]", misses())
	assert.Len(t, p.Requests(), 2)
}

func FuzzCheckAnswer(f *testing.F) {
	for _, seed := range []string{
		"pool.go:1,3-4 `:9` L9", "> \"a b c\"\n> pool.go:3", "- ```go\n\t// pool.go:1\n  x\n  ```\n(line 3)", "~~~\n\n", "The docs say “\xff a b” `a.B(`",
		"[x](https://a.b/c/d/blob/e/pool.go#lines-1:2)", "| `a` | line 2 |\r\n|-|-|\r\n",
	} {
		f.Add(seed)
	}
	ws, shown := pool(f)
	f.Fuzz(func(t *testing.T, text string) {
		checked, err := explain.CheckAnswer(context.Background(), ws, "", text, shown)
		require.NoError(t, err)
		if !strings.Contains(text, "[unverified]") {
			assert.Equal(t, len(checked.Misses()) > 0, strings.Contains(checked.Text, "[unverified]"))
		}
	})
}
