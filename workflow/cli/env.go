package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/home"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	maxTextBytes = 16 << 20
	maxLineBytes = 1 << 20
)

// Env is what the command line has set up for a flow.
type Env struct {
	// Provider is nil if the flow runs without a model, or with an Agent.
	Provider provider.Provider
	// Agent is set if the provider that was chosen is one of [Program.Agents].
	Agent agent.Agent
	// Workspace is the repository, if the flow has one. It is closed when the flow returns.
	Workspace *workspace.Workspace
	// Executor is for the workspaces that a flow opens itself. It has the sandbox's flags and settings.
	Executor shell.Executor
	Runs     *runs.Manager
	Settings tenon.Settings
	Logger   *zap.Logger
	// Process has the streams as they are, for a server. Nothing written to them is escaped.
	Process Process
	// JSON says that --json was given.
	JSON bool

	// groupCommand is the words that start the group, for a program that is one of [Program.Programs].
	groupCommand []string
	nextCommand  func(args []string) string

	view   *view
	styler styler
	// printsMarkdown says that what is given to Print is Markdown.
	printsMarkdown bool
	input          *bufio.Scanner
	// pending is the read that a cancelled ReadLine left behind.
	pending chan bool

	printing     sync.Mutex
	printed      maphash.Hash
	printedBytes int
}

// Middleware returns what the configuration enables, bound to the Workspace. Give it to each agent of
// the flow, so that settings such as approve_tools hold.
func (e *Env) Middleware() []agent.Middleware { return e.Settings.Middleware.For(e.Workspace) }

// Loop returns a new agent with that system prompt and those tools, and with the Provider, the turn
// limit and the middleware that are configured.
func (e *Env) Loop(prompt string, tools ...tool.Tool) *agent.Loop {
	return &agent.Loop{Prompt: prompt, Provider: e.Provider, Tools: tools, MaxTurns: e.Settings.MaxTurns, Middleware: e.Middleware()}
}

// CacheDir returns Tenon's directory in the user's cache, or "" if the user has none. The Workspace has it
// already; it is for the workspaces that a flow opens itself.
func (e *Env) CacheDir() string {
	if e.Process.CacheDir == "" {
		return ""
	}
	return filepath.Join(e.Process.CacheDir, "tenon")
}

// Path returns where a path from the command line leads. A leading ~ is the home directory.
func (e *Env) Path(name string) string {
	if e.Process.LookupEnv != nil {
		name, _ = home.Expand(name, e.Process.LookupEnv) // Without a home, a flag that needs one has been refused.
	}
	if name == "" || e.Process.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Process.Dir, name)
}

// CommandLine returns a command for a message to the user. The first word is a program's name. If this
// program is one of [Program.Programs], the words that started the group are put before it.
func (e *Env) CommandLine(words ...string) string {
	return shellLine(slices.Concat(e.groupCommand, words))
}

// NextCommand returns the command for another run of this flow, with args for its own flags and arguments.
// It repeats the repository and the flags that choose the model, the runs and the sandbox.
func (e *Env) NextCommand(args ...string) string { return e.nextCommand(args) }

// ReadText reads a text file of up to 16 MiB that the user named. It may be UTF-8 or, with a byte order
// mark, UTF-16. Each CRLF becomes LF.
func (e *Env) ReadText(name string) (string, error) {
	file, err := os.Open(e.Path(name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(decoded(file), maxTextBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxTextBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxTextBytes>>20)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

// ReadPrompts reads the values of a flag such as --prompt, and returns the texts by name, as a prompt.Set
// holds them. A value is NAME=FILE, or a FILE that is named after its prompt, such as plan.md.
func (e *Env) ReadPrompts(values []string) (map[string]string, error) {
	prompts := map[string]string{}
	for _, value := range values {
		name, file, named := strings.Cut(value, "=")
		if !named || strings.ContainsAny(name, `/\`) {
			name, file = strings.TrimSuffix(filepath.Base(value), filepath.Ext(value)), value
		}
		name = strings.ToLower(strings.TrimSpace(name))
		if _, repeated := prompts[name]; repeated {
			return nil, fmt.Errorf("the prompt %q is given twice", name)
		}
		text, err := e.ReadText(file)
		if err != nil {
			return nil, fmt.Errorf("the prompt %q: %w", name, err)
		}
		prompts[name] = text
	}
	return prompts, nil
}

func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Print writes a part of the result to standard output now, as whole lines. With --json it does nothing.
// If the result's terminal form begins with all that was printed, only the rest of it follows.
func (e *Env) Print(text string) {
	if e.JSON {
		return
	}
	e.printing.Lock()
	defer e.printing.Unlock()
	markdown := 0
	if e.printsMarkdown {
		markdown = len(text)
	}
	_ = e.write(text, markdown) // If the stream is broken, printing the result says so.
	_, _ = e.printed.WriteString(text)
	e.printedBytes += len(text)
}

// write prints text, of which the first markdown bytes are Markdown.
func (e *Env) write(text string, markdown int) error {
	lines, err := e.styler.format(text, max(markdown, 0))
	if err != nil {
		return err
	}
	return e.view.write(e.Process.Stdout, lines)
}

func (e *Env) unprinted(text string) string {
	if n := e.printedBytes; n > 0 && n <= len(text) && maphash.String(e.printed.Seed(), text[:n]) == e.printed.Sum64() {
		return text[n:]
	}
	return text
}

// Notef writes a line for the user to standard error, even with --no-progress.
func (e *Env) Notef(format string, args ...any) {
	e.view.note(fmt.Sprintf(format, args...))
}

// ReadLine returns the next line of standard input without the space around it, or io.EOF. A person
// is shown the prompt, and what they paste stays in one result with its line breaks. In a run, call it inside
// runs.Do. It is not safe for concurrent use.
func (e *Env) ReadLine(ctx context.Context, prompt string) (string, error) {
	return e.readLine(ctx, prompt, false)
}

// ReadAnswer is ReadLine for a question that has just been shown. On a terminal it drops what was typed
// before, so that a stray "y" approves nothing unseen.
func (e *Env) ReadAnswer(ctx context.Context, prompt string) (string, error) {
	return e.readLine(ctx, prompt, true)
}

func (e *Env) readLine(ctx context.Context, prompt string, fresh bool) (string, error) {
	if k := e.Process.keyboard; k != nil {
		defer e.view.prompt("")()
		line, err := k.readLine(ctx, escape(prompt), fresh)
		return strings.TrimSpace(line), err
	}
	if e.Process.Interactive {
		defer e.view.prompt(prompt)()
	}
	if e.input == nil {
		e.input = bufio.NewScanner(e.Process.Stdin)
		e.input.Buffer(nil, maxLineBytes)
	}
	if e.pending == nil { // A read cannot be cancelled, so it has a goroutine of its own.
		scanned := make(chan bool, 1)
		go func() { scanned <- e.input.Scan() }()
		e.pending = scanned
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case ok := <-e.pending:
		e.pending = nil
		switch {
		case ok:
			return strings.TrimSpace(strings.TrimPrefix(e.input.Text(), "\ufeff")), nil
		case errors.Is(e.input.Err(), bufio.ErrTooLong):
			return "", errLineTooLong
		case e.input.Err() != nil:
			return "", e.input.Err()
		}
		return "", io.EOF
	}
}
