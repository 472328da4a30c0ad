package outline_test

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/outline"
)

var corpus = flag.String("corpus", "", "a directory of real code, for the agreement tests and benchmarks")

type source struct {
	path string
	text []byte
}

// readCorpus returns the files of the corpus by language.
func readCorpus(tb testing.TB) map[string][]source {
	if *corpus == "" {
		tb.Skip("needs -corpus DIR")
	}
	files := map[string][]source{}
	require.NoError(tb, filepath.WalkDir(*corpus, func(path string, entry fs.DirEntry, err error) error {
		if language := outline.Language(path); err == nil && language != "" && entry.Type().IsRegular() {
			text, err := os.ReadFile(path)
			files[language] = append(files[language], source{path, text})
			return err
		}
		return err
	}))
	return files
}

func BenchmarkCorpus(b *testing.B) {
	files := readCorpus(b)
	run := func(name string, sources []source, read func(string, []byte) outline.Outline) {
		b.Run(name, func(b *testing.B) {
			size := 0
			for _, s := range sources {
				size += len(s.text)
			}
			b.SetBytes(int64(size))
			for b.Loop() {
				for _, s := range sources {
					read(s.path, s.text)
				}
			}
		})
	}
	for _, language := range slices.Sorted(maps.Keys(files)) {
		run("Scan/"+language, files[language], outline.Scan)
	}
	if len(files["Go"]) > 0 {
		run("Of/Go", files["Go"], outline.Of)
	}
}
