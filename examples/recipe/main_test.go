package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/clitest"
	"github.com/tenon-go/tenon/internal/imitation"
	"github.com/tenon-go/tenon/internal/testenv"
)

const rule = "id: square\nlanguage: python\nrule:\n  pattern: pow($A, 2)\nfix: $A ** 2\n"

func newUser(t *testing.T) *clitest.User {
	user := clitest.New(t)
	user.Env["PATH"] = os.Getenv("PATH")
	return user
}

func TestTheJobAndItsPhases(t *testing.T) {
	testenv.Program(t, "ast-grep")
	user := newUser(t)
	for dir, name := range map[string]string{"shop": "x", "shelf": "y"} {
		user.Commit(filepath.Join(user.Dir, dir), map[string]string{"a.py": "pow(" + name + ", 2)\n"})
		user.Commit(filepath.Join(user.Dir, dir), map[string]string{"a.py": name + " ** 2\n"})
	}
	user.Serve(func(req imitation.Request) imitation.Reply {
		if strings.Contains(req.Prompts[0], "Explain a change") {
			return clitest.Say(`{"goal": "Square.", "parts": [{"purpose": "Be plain.", "edits": [{"what": "Use **.", "hunks": [1]}]}]}`)
		}
		return clitest.Say(rule)
	})
	user.Write(map[string]string{"out/option-9.diff": "stale", "out/mine.txt": "mine", "prs.txt": "shop#HEAD~1..HEAD shelf#HEAD~1..HEAD\r\n"})

	var report struct {
		Recommended int
		RunID       string `json:"run_id"`
	}
	user.Run(program(), "--repo", "shop", "--base", "HEAD~1", "--head", "HEAD", "--holdout", "shelf#HEAD~1..HEAD", "--out", "out", "--json").Exits(0).Decode(&report)
	assert.Equal(t, 1, report.Recommended)
	assert.Equal(t, rule, user.Read("out/result/recommended-recipe.yaml"))
	assert.Contains(t, user.Read(".tenon/runs/"+report.RunID+"/results/intent-tree.md"), "Be plain.")
	assert.NoFileExists(t, filepath.Join(user.Dir, "out/option-9.diff"))
	assert.Equal(t, "mine", user.Read("out/mine.txt"))

	assert.Contains(t, user.Run(program(), "shop#HEAD~1..HEAD").Exits(0).Stdout, "Recommended, for ast-grep: option 1")
	assert.Contains(t, user.Run(program(), "intents", "shop#HEAD~1..HEAD").Exits(0).Stdout, "(hunks 1)")
	assert.Equal(t, rule, user.Run(program(), "create", "square by **", "--repo", "shop").Exits(0).Stdout)
	assert.Contains(t, user.Run(program(), "create", "square by **").Exits(1).Stderr, "specs.openrewrite.org")
	assert.Contains(t, user.Run(program(), "validate", "out/result/recommended-recipe.yaml", "shelf#HEAD~1..HEAD").Exits(0).Stdout, "F1 1.00")
	assert.Contains(t, user.Run(program(), "eval", "prs.txt", "--repeat", "2").Exits(0).Stdout, "holdout_f1")
	for _, args := range [][]string{{}, {"nonsense"}, {"--head", "HEAD"}, {"shop#HEAD~1..HEAD", "--engine", "sed"}, {"shop#HEAD~1..HEAD", "--engine", "maven"}, {"shop#HEAD..gone"}} {
		user.Run(program(), args...).Exits(2)
	}
}

func TestSetupGivesValidateItsCatalogue(t *testing.T) {
	user := newUser(t)
	docs := filepath.Join(user.Dir, "docs")
	user.Commit(docs, map[string]string{"docs/recipes/tidy.md": "# Tidy up\n\n**com.acme.Tidy**\n\n_Tidies._\n"})
	user.Write(map[string]string{"r.yaml": "type: specs.openrewrite.org/v1beta/recipe\nname: a.B\nrecipeList: [com.acme.Tidy]\n"})
	assert.Contains(t, user.Run(program(), "validate", "r.yaml").Exits(3).Stdout, "com.acme.Tidy")
	assert.Contains(t, user.Run(program(), "setup", "--from", "file://"+filepath.ToSlash(docs)).Exits(0).Stdout, "claude mcp add")
	user.Run(program(), "setup", "--from", t.TempDir()).Exits(1)
	user.Run(program(), "validate", "r.yaml").Exits(0)
}

func TestDoctorSaysHowToMendEach(t *testing.T) {
	user := clitest.New(t)
	user.Env["PATH"] = t.TempDir()
	var checkup struct {
		Checks []struct {
			Name, Mend string
			OK         bool
		}
	}
	user.Run(program(), "doctor", "--catalog", "missing", "--json").Exits(3).Decode(&checkup)
	assert.Len(t, checkup.Checks, 7)
	for _, check := range checkup.Checks {
		assert.False(t, check.OK, check.Name)
		assert.NotEmpty(t, check.Mend, check.Name)
	}
	user.Serve(imitation.InOrder(clitest.Say("OK")))
	assert.Regexp(t, `ok +provider`, user.Run(program(), "doctor").Exits(3).Stdout)
}
