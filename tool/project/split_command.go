package project

import (
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

// A checkCommand is what a suite's command reaches, directly or through scripts.
type checkCommand struct {
	ws *workspace.Workspace
	// judges are the paths of its scripts and settings, which need not exist.
	judges map[string]bool
	words  map[string]bool
	// read has the scripts that were followed.
	read map[string]bool
}

var (
	commandWord      = regexp.MustCompile(`"[^"]*"|'[^']*'|[;&|\n()]|[^\s;&|<>()"']+`)
	readingProgram   = regexp.MustCompile(`^([ef]?grep|rg|cat|head|tail|wc|ls|test|\[|echo|printf|jq|shellcheck)$`)
	wrappingWord     = regexp.MustCompile(`^(\w+=.*|env|exec|time|timeout|nice|if|then|do|else|!|\d+[smh]?)$`)
	shellProgram     = regexp.MustCompile(`^((ba|z|da|k)?sh|source|\.|pwsh|cmd)$`)
	shellScriptName  = regexp.MustCompile(`\.(sh|bash|zsh|bat|cmd|ps1|mk)$`)
	judgingName      = regexp.MustCompile(`(?i)(^|[/_.-])((run)?(tests?|checks?)|verify|validate|specs?|smoke|ci)([/_.-]|$)`)
	expectationName  = regexp.MustCompile(`(?i)(^|[/_.-])(expected|golden|want)([/_.-]|$)`)
	interpreter      = regexp.MustCompile(`^(python[\d.]*|py|node|tsx|ts-node|bun|deno|ruby|perl|php|lua|java|run)(\.exe)?$`)
	judgingSource    = regexp.MustCompile(`(?m)^assert\b|\b(import|from) (pytest|unittest)\b|["']node:test["']`)
	configuringFlag  = regexp.MustCompile(`^(-[cfpr]|--(config|config-file|rcfile|file|require|import|settings|setupFiles\w*))$`)
	setupFileSetting = regexp.MustCompile(`(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner)["']?\s*:\s*(\[[^\]]*\]|"[^"]*"|'[^']*')`)
)

func readCommand(ws *workspace.Workspace, suite Suite) *checkCommand {
	c := &checkCommand{ws: ws, judges: map[string]bool{}, words: map[string]bool{}, read: map[string]bool{}}
	dir := c.resolve(".", suite.Dir)
	c.run(dir, suite.Args)
	c.run(dir, suite.Whole)
	for _, name := range []string{"package.json", "jest.config", "vitest.config", "vite.config"} {
		for _, ext := range []string{"", ".js", ".ts", ".mjs", ".mts", ".cjs", ".json"} {
			for _, setting := range setupFileSetting.FindAllStringSubmatch(c.text(path.Join(dir, name+ext)), -1) {
				for _, word := range commandWord.FindAllString(setting[1], -1) {
					file := c.resolve(dir, strings.TrimPrefix(strings.Trim(word, `"'`), "<rootDir>/"))
					c.judges[file], c.judges[file+".js"], c.judges[file+".ts"] = true, true, true
				}
			}
		}
	}
	return c
}

// text is empty for a word that names no readable file.
func (c *checkCommand) text(name string) string {
	text, err := c.ws.ReadText(name)
	if err != nil {
		return ""
	}
	return text.Content
}

func (c *checkCommand) resolve(dir, word string) string {
	if filepath.IsAbs(word) {
		if inside, err := filepath.Rel(c.ws.Dir(), word); err == nil {
			return filepath.ToSlash(inside)
		}
	}
	return path.Join(dir, strings.ReplaceAll(word, `\`, "/"))
}

// script follows each command of a shell script.
func (c *checkCommand) script(dir, text string) {
	if c.read[dir+"\x00"+text] || len(c.read) >= maxScripts {
		return
	}
	c.read[dir+"\x00"+text] = true
	var args []string
	for _, word := range commandWord.FindAllString(text+"\n", -1) {
		if !strings.Contains(";&|\n()", word) {
			args = append(args, strings.Trim(word, `"'@`))
			continue
		}
		if len(args) == 2 && args[0] == "cd" {
			dir = c.resolve(dir, args[1])
		} else {
			c.run(dir, args)
		}
		args = nil
	}
}

// maxScripts ends the search in scripts that call each other from ever deeper directories.
const maxScripts = 1000

func (c *checkCommand) run(dir string, args []string) {
	for len(args) > 0 && wrappingWord.MatchString(args[0]) {
		args = args[1:]
	}
	if len(args) == 0 || readingProgram.MatchString(args[0]) || strings.HasPrefix(args[0], "#") {
		return
	}
	program := path.Base(args[0])
	switch program {
	case "make", "just":
		for _, name := range []string{"Makefile", "makefile", "GNUmakefile", "justfile"} {
			c.script(dir, c.text(path.Join(dir, name)))
		}
	case "npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all":
		var manifest struct{ Scripts map[string]string }
		if json.Unmarshal([]byte(c.text(path.Join(dir, "package.json"))), &manifest) == nil {
			for _, arg := range args[1:] {
				for _, name := range []string{"pre" + arg, arg, "post" + arg} {
					c.script(dir, manifest.Scripts[name])
				}
			}
		}
	}
	// runs is set while the next word that is no flag is a program. Later words are what that program reads.
	flag, runs := "", true
	for i, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "-") {
			flag, arg = name, value
		}
		c.words[arg] = true
		file := c.resolve(dir, arg)
		switch isShell := shellProgram.MatchString(program); {
		case isShell && i > 0 && (strings.EqualFold(flag, "/c") || strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c")):
			c.script(dir, arg)
		case flag == "-m":
			module := c.resolve(dir, strings.ReplaceAll(arg, ".", "/"))
			for _, name := range []string{module + ".py", module + "/__main__.py"} {
				c.judges[name] = c.judges[name] || judgingName.MatchString(arg) || judgingSource.MatchString(c.text(name))
			}
		case isShell && runs && i > 0, shellScriptName.MatchString(arg), i == 0 && strings.Contains(arg, "/") && path.Ext(arg) == "":
			c.judges[file] = true
			c.script(dir, c.text(file))
		case flag == "-p":
			c.judges[c.resolve(dir, strings.ReplaceAll(arg, ".", "/"))+".py"], c.judges[file] = true, true
		case configuringFlag.MatchString(flag) && !strings.HasPrefix(program, "python") && program != "gcc" && program != "cc",
			flag == "-c" && slices.Contains(args, "pytest"), expectationName.MatchString(arg),
			runs && (judgingName.MatchString(arg) || judgingSource.MatchString(c.text(file))):
			c.judges[file] = true
		}
		if flag = arg; !strings.HasPrefix(arg, "-") {
			runs = interpreter.MatchString(path.Base(arg)) || shellProgram.MatchString(path.Base(arg))
		}
	}
}

// losesSightOf reports whether the command picks tests by a word that only the earlier name has.
func (c *checkCommand) losesSightOf(before, after string) bool {
	for arg := range c.words {
		for _, word := range sourceName.FindAllString(arg, -1) {
			if len(word) > 3 && strings.Contains(before, word) && !strings.Contains(after, word) {
				return true
			}
		}
	}
	return false
}
