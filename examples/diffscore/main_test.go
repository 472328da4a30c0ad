package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
)

func TestDiffscore(t *testing.T) {
	user := clitest.New(t)
	user.Write(map[string]string{
		"want.diff":  "--- a/gradlew\n+++ b/gradlew\n@@ -1 +1 @@\n-a\n+b\n--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n-old\n+new\n+more\n",
		"got.diff":   "\ufeff--- x\r\n+++ x\r\n@@ -1 +1 @@\r\n-old\r\n+new\r\n",
		"short.diff": "--- x\n+++ x\n@@ -1,2 +1,2 @@\n-old\n",
	})
	require.JSONEq(t, `{"total_expected_changes": 3, "total_resulting_changes": 2, "true_positives": 2, "false_positives": 0,
		"false_negatives": 1, "precision": 1, "recall": 0.6667, "f1_score": 0.8, "is_perfect_match": false}`,
		user.Run(program(), "--json", "want.diff", "got.diff").Exits(0).Stdout)
	require.Contains(t, user.Run(program(), "--skip=", "want.diff", "got.diff").Exits(0).Stdout, "gradlew\n  missed -a\n")
	require.Contains(t, user.Run(program(), "want.diff", "short.diff").Exits(2).Stderr, "short.diff: malformed diff: line 3")
	user.Run(program(), "want.diff").Exits(2)
}
