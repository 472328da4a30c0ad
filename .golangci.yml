version: "2"

linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gochecknoinits
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|log\.(Print|Fatal|Panic).*|os\.(Chdir|Setenv|Exit|Stdout|Stderr)|signal\.Notify.*)$
          msg: only workflow/cli and examples own the process
    depguard:
      rules:
        metrics:
          files: ["${base-path}/metrics/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/runs", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/provider", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/tool", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/agent", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/workflow", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon$", desc: only workflow/cli and examples import the root }
        runs:
          files: ["${base-path}/runs/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/provider", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/tool", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/agent", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/workflow", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon$", desc: only workflow/cli and examples import the root }
        provider:
          files: ["${base-path}/provider/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/tool", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/agent", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/workflow", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon$", desc: only workflow/cli and examples import the root }
        tool:
          files: ["${base-path}/tool/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/provider", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/agent", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon/workflow", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon$", desc: only workflow/cli and examples import the root }
        agent:
          files: ["${base-path}/agent/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/workflow", desc: imports point one way }
            - { pkg: "github.com/tenon-go/tenon$", desc: only workflow/cli and examples import the root }
        workflow:
          files: ["${base-path}/workflow/**", "!${base-path}/workflow/cli/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon$", desc: only workflow/cli and examples import the root }
        root:
          files: ["${base-path}/*.go", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/workflow", desc: imports point one way }
        public-api-only:
          files:
            - ${base-path}/agent/{explain,edit,configure,claudecode,eval,tune}/**
            - ${base-path}/workflow/{optimize,audit,recipe}/**
            - ${base-path}/examples/**
            - "!${base-path}/workflow/optimize/internal/fixture/**"
            - "!$test"
          deny:
            - { pkg: "github.com/tenon-go/tenon/internal", desc: ready-made jobs use what users can use }
            - { pkg: "github.com/tenon-go/tenon/agent/internal", desc: ready-made jobs use what users can use }
          # These helpers have nothing to do with the API.
          list-mode: lax
          allow:
            - github.com/tenon-go/tenon/internal/clip
            - github.com/tenon-go/tenon/internal/cmdline
            - github.com/tenon-go/tenon/internal/errlist
            - github.com/tenon-go/tenon/internal/filecopy
            - github.com/tenon-go/tenon/internal/keylimit
            - github.com/tenon-go/tenon/internal/korean
            - github.com/tenon-go/tenon/internal/linesum
            - github.com/tenon-go/tenon/internal/markdown
            - github.com/tenon-go/tenon/internal/phrase
            - github.com/tenon-go/tenon/internal/plainjson
            - github.com/tenon-go/tenon/internal/secret
            - github.com/tenon-go/tenon/internal/testfile
            - github.com/tenon-go/tenon/internal/textfile
        cobra:
          files: ["$all", "!${base-path}/workflow/cli/**", "!${base-path}/examples/**"]
          deny:
            - { pkg: "github.com/spf13/cobra", desc: only the command line links it }
        terminal:
          files: ["$all", "!${base-path}/workflow/cli/pretty/**"]
          deny:
            - { pkg: "charm.land/glamour", desc: only workflow/cli/pretty links the terminal libraries }
            - { pkg: "charm.land/lipgloss", desc: only workflow/cli/pretty links the terminal libraries }
            - { pkg: "github.com/charmbracelet", desc: only workflow/cli/pretty links the terminal libraries }
        pretty:
          files: ["$all", "!${base-path}/examples/tenon/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/workflow/cli/pretty", desc: only a program that wants colours links it }
        temporal:
          files: ["$all", "!${base-path}/workflow/temporal/**", "!${base-path}/examples/**", "!${base-path}/internal/**"]
          deny:
            - { pkg: "go.temporal.io", desc: only workflow/temporal links it }
        pgx:
          files: ["$all", "!**/{postgres,pgvector,pgcatalog}/**", "!${base-path}/examples/**", "!${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: "github.com/jackc/pgx", desc: only the PostgreSQL packages link it }
        otel:
          files: ["$all", "!${base-path}/metrics/otel/**", "!${base-path}/examples/**", "!$test"]
          deny:
            - { pkg: "go.opentelemetry.io", desc: only metrics/otel links it }
        mcp:
          files: ["$all", "!${base-path}/tool/mcp/**", "!$test"]
          deny:
            - { pkg: "github.com/modelcontextprotocol", desc: only tool/mcp links it }
        github:
          files: ["$all", "!${base-path}/workflow/audit/github/**", "!$test"]
          deny:
            - { pkg: "github.com/google/go-github", desc: only workflow/audit/github links it }
        aws:
          files: ["$all", "!${base-path}/provider/bedrock/**", "!$test"]
          deny:
            - { pkg: "github.com/aws", desc: only provider/bedrock links it }
        google:
          files: ["$all", "!${base-path}/provider/vertex/**", "!$test"]
          deny:
            - { pkg: "cloud.google.com", desc: only provider/vertex links it }
        azure:
          files: ["$all", "!${base-path}/provider/azure/**", "!$test"]
          deny:
            - { pkg: "github.com/Azure", desc: only provider/azure links it }
        clouds:
          files: ["$all", "!${base-path}/examples/tenon/**", "!$test"]
          deny:
            - { pkg: "github.com/tenon-go/tenon/provider/azure", desc: only a program that wants the cloud links it }
            - { pkg: "github.com/tenon-go/tenon/provider/bedrock", desc: only a program that wants the cloud links it }
            - { pkg: "github.com/tenon-go/tenon/provider/vertex", desc: only a program that wants the cloud links it }
        gonja:
          files: ["$all", "!${base-path}/agent/template/**"]
          deny:
            - { pkg: "github.com/nikolalohinski/gonja", desc: only agent/template links it }
        langchaingo:
          files: ["$all", "!**/peerbench/langchain/**"]
          deny:
            - { pkg: "github.com/tmc/langchaingo/prompts", desc: it brings 27 modules }
            - { pkg: "github.com/tmc/langchaingo/llms/googleai", desc: it adds 17 MB }
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^examples/|^workflow/cli/|_test\.go$)
        linters: [forbidigo]

formatters:
  enable: [gofmt, goimports]
