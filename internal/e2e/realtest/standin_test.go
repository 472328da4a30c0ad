//go:build unix

package realtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the programs that the script runs, when it is started
// through a link of that name.
func TestMain(m *testing.M) {
	name := filepath.Base(os.Args[0])
	if !slices.Contains([]string{"ollama", "llama-server", "micromamba", "conda"}, name) {
		os.Exit(m.Run())
	}
	fmt.Println("noise from", name) // Must never reach the command's standard output.
	if err := standIn(name, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// An invocation is what a stand-in records of how it was run.
type invocation struct {
	Name      string
	Args, Env []string
	PID       int
	Modelfile string
}

// convertedModel has the tokenizer's name as GGUF stores it: key, type, length, value.
func convertedModel(tokenizer string) string {
	return "GGUF<|im_start|>tokenizer.ggml.pre\x08\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00" + tokenizer + "weights"
}

func standIn(name string, args []string) error {
	after := func(flag string) string { return args[slices.Index(args, flag)+1] }
	dir := os.Getenv("STANDIN_DIR")
	call := invocation{Name: name, Args: args, Env: os.Environ(), PID: os.Getpid()}
	if slices.Contains(args, "-f") {
		modelfile, err := os.ReadFile(after("-f"))
		if err != nil {
			return err
		}
		call.Modelfile = string(modelfile)
	}
	if err := record(filepath.Join(dir, "calls"), call); err != nil {
		return err
	}
	if os.Getenv("STANDIN_FAIL") == name+" "+args[0] {
		return errors.New("the stand-in was told to fail")
	}

	switch {
	case name == "llama-server":
		return serve(after("--host")+":"+after("--port"), "main: server is listening on http://%s\n")
	case name != "ollama":
		return install(after("--prefix"), "ollama")
	case args[0] == "serve":
		return serve(os.Getenv("OLLAMA_HOST"), "level=INFO msg=\"Listening on %s (version 0.24.0)\"\n")
	case args[0] == "show":
		blob := filepath.Join(dir, "blob")
		fmt.Println("FROM", blob)
		return os.WriteFile(blob, []byte(convertedModel("default")), 0o600)
	}
	return nil
}

func record(path string, call invocation) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(call), file.Close())
}

func serve(address, announcement string) error {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return fmt.Errorf("%s is not loopback", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, announcement, listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "served")
	}))
}

// install makes prefix/bin/name a stand-in.
func install(prefix, name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bin := filepath.Join(prefix, "bin")
	return errors.Join(os.MkdirAll(bin, 0o700), os.Symlink(self, filepath.Join(bin, name)))
}
