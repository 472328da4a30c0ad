package configure_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/configure"
)

// A repairCase is a file after its repair, with what the repair adds between ⟦⟧ and what it removes between ⟪⟫.
type repairCase struct {
	name, path, template, marked string
	rules                        configure.File
}

func side(marked, dropOpen, dropClose string) string {
	for {
		before, rest, found := strings.Cut(marked, dropOpen)
		if !found {
			return strings.NewReplacer("⟦", "", "⟧", "", "⟪", "", "⟫", "").Replace(marked)
		}
		_, after, _ := strings.Cut(rest, dropClose)
		marked = before + after
	}
}

func (c repairCase) ensure(t *testing.T, content string) (result string, err error) {
	c.rules.Path, c.rules.Template = c.path, c.template
	spec := specOf(c.rules)
	spec.Vars = map[string]any{"yes": true, "nothing": nil, "empty": "", "odd": "a<b & é", "flags": []bool{false}}
	require.False(t, spec.NeedsModel())
	ws := open(t, spec, map[string]string{c.path: content})
	if _, err = (&configure.Configurer{Spec: spec}).Ensure(t.Context(), ws); err == nil {
		report, err := (&configure.Configurer{Spec: spec}).Check(t.Context(), ws)
		require.NoError(t, err)
		assert.False(t, report.Found(), report.String())
	}
	return read(t, ws, c.path), err
}

func TestARepairChangesOnlyWhatTheSpecNames(t *testing.T) {
	var none configure.File
	absent := func(paths ...string) configure.File { return configure.File{Absent: paths} }
	for _, c := range []repairCase{
		{"Dependabot", "d.yml", "updates: [{package-ecosystem: docker, directory: /}]", "updates:\n- package-ecosystem: gomod\n  directory: /\n⟦- package-ecosystem: docker\n  directory: /\n⟧", none},
		{"pre-commit", "p.yml", "repos: [{repo: r.git, rev: v2, hooks: [{id: b, args: [x]}]}]", "repos:\n- repo: r.git\n  rev: ⟪v1⟫⟦v2⟧\n  hooks:\n  - {id: a, args: [x]}\n⟦  - id: b\n    args: [x]\n⟧", none},
		{"RBAC", "r.yml", "rules: [{resources: [jobs], verbs: [get]}, {resources: [pods], verbs: [list]}]", "rules:\n⟦- resources: [jobs]\n  verbs: [get]\n⟧- resources: [pods]\n  verbs: [get⟦, list⟧]\n", none},
		{"Ingress", "i.yml", "spec: {rules: [{host: h, http: {paths: [{path: /b, pathType: Prefix}]}}]}", "spec:\n  rules:\n  - host: h\n    http:\n      paths: [{path: /a, pathType: Prefix}⟦, {path: /b, pathType: Prefix}⟧]\n", none},
		{"Prometheus", "p.yml", "scrape_configs: [{job_name: b, scheme: http}]", "scrape_configs: [{job_name: a, scheme: http}⟦, {job_name: b, scheme: http}⟧]\n", none},
		{"CloudFormation", "c.yml", "Tags: [{Key: b, Value: x}, {Key: c, Value: !Join [a, [b]]}]", "Tags: [{Key: a, Value: x}, ⟦{Key: b, Value: x}, ⟧{Key: c, Value: !Join [a, [⟪c⟫⟦b⟧]]}]\n", none},
		{"mypy", "p.toml", "[[tool.mypy.overrides]]\nmodule = 'b'\nstrict = true", "[[tool.mypy.overrides]]\nmodule = 'a'\nstrict = true\n⟦\n[[tool.mypy.overrides]]\nmodule = 'b'\nstrict = true\n⟧", none},
		{"mounts", "m.yml", "volumeMounts: [{name: c, mountPath: /c}]", "volumeMounts: [{name: c, mountPath: /a}, {name: c, mountPath: /b}⟦, {name: c, mountPath: /c}⟧]\n", none},
		{"namespaces", "m.yml", "kind: M\nmetadata: {name: s, namespace: prod}\nv: 2", "kind: M\nmetadata: {name: s, namespace: staging}\nv: 1\n⟦---\nkind: M\nmetadata: {name: s, namespace: prod}\nv: 2\n⟧", none},
		{"groups", "m.yml", "apiVersion: b/v2\nkind: M\nmetadata: {name: s}", "apiVersion: a/v1\nkind: M\nmetadata: {name: s}\n---\napiVersion: b/v⟪1⟫⟦2⟧\nkind: M\nmetadata: {name: s}\n", none},
		{"new profile", "application.yml", "spring.config.activate.on-profile: prod\nport: 443", "port: 80\n⟦---\nspring.config.activate.on-profile: prod\nport: 443\n⟧", none},
		{"default profile", "application.yml", "port: 81", "port: 8⟪0⟫⟦1⟧\n---\nspring: {profiles: dev}\nport: 81\n", none},
		{"volumes", "c.yml", "services: {db: {volumes: ['./init.sql:/init.sql']}}", "services:\n  db:\n    volumes:\n    - data:/var/lib/db\n⟦    - './init.sql:/init.sql'\n⟧", none},
		{"environment", "c.yml", "services: {db: {environment: [TZ=UTC, A=2]}}", "services: {db: {environment: [USER=me, ⟦TZ=UTC, ⟧A=⟪1⟫⟦2⟧]}}\n", none},
		{"environment as a map", "c.yml", "services: {db: {environment: [TZ=UTC, P=80, A=b]}}", "services: {db: {environment: {P: 80, A: ⟪a⟫⟦b, TZ: UTC⟧}}}\n", none},
		{"environment as a list", "c.yml", "services: {db: {environment: {A: 2}}}", "services: {db: {environment: [B=1, A=⟪1⟫⟦2⟧]}}\n", none},
		{"ruff", "p.toml", "select = ['S']", "select = ['E', 'F'⟦, 'S'⟧]\n", none},
		{"requirement", "p.toml", "project.dependencies = ['a>=2']", "project.dependencies = ['b', 'a>=⟪1⟫⟦2⟧']\n", none},
		{"trigger", "w.yml", "on: {pull_request: }", "on:⟪ push⟫⟦\n  push:\n  pull_request:⟧\n", none},
		{"triggers", "w.yml", "on: {pull_request: }", "on: [push⟦, pull_request⟧]\n", none},
		{"one trigger", "w.yml", "on: pull_request", "on: ⟦[⟧push⟦, pull_request]⟧\n", none},
		{"block of triggers", "w.yml", "on: {push: {tags: [v]}}", "on:\n⟪- push\n- fork\n⟫⟦  push: {tags: [v]}\n  fork:\n⟧", none},
		{"steps", "w.yml", "jobs: {t: {steps: [{uses: a/checkout@v4}, {run: test}]}}", "jobs:\n t:\n  steps:\n⟦  - uses: a/checkout@v4\n⟧  - run: test\n", none},
		{"command", "c.yml", "command: [a, c]", "command: [a, ⟪b, ⟫c]\n", none},
		{"valueFrom", "p.yml", "env: [{name: A, valueFrom: {fieldRef: x}}]", "env:\n- name: A\n⟪  value: x\n⟫⟦  valueFrom: {fieldRef: x}\n⟧", none},
		{"dotted", "application.yml", "server: {port: 2}\na.b.c: 1\nx.some-key: 2", "server.port: ⟪1⟫⟦2⟧\nx: {someKey: ⟪1⟫⟦2⟧}\na:\n  z: 1\n⟦  b.c: 1\n⟧", none},
		{"YAML 1.1", "c.yml", "a: 'yes'\nb: ['22:22']\nc: no", "a: ⟦\"⟧yes⟦\"⟧\nb:\n- ⟦\"⟧22:22⟦\"⟧\nc: no\n", none},
		{"inside an alias", "a.yml", "b: {l: [2]}", "a: &a\n  l: [1]\nb:⟪ *a⟫⟦\n  l: [1, 2]⟧\n", none},
		{"variables", "a.json", `{"a": {{ yes }}, "b": {{- nothing -}} , "c": {{ flags }}, "d": "{{ 'True' if yes }}"}`, "{\"a\": ⟪1⟫⟦true⟧, \"b\": null, \"c\": [false], \"d\": \"True\"}\n", none},
		{"variables", ".env", "A={{ yes }}\nB={{ nothing }}\n{% if yes %}C={{ not yes }}{% endif %}", "A=true\nB=\n⟦C=false\n⟧", none},
		{"keys", "a.yml", "l: [{h: a, p: 2, v: 2}]", "l: [{h: a, p: 1, v: 1}, {h: a, p: 2, v: ⟪1⟫⟦2⟧}]\n", configure.File{Keys: map[string][]string{"l": {"h", "p"}}}},
		{"exact", "a.yml", "l: [b]\nm: {a: 1}\ns: [x]", "l: [⟪a, ⟫b]\nm:\n  a: 1\n⟪  b: 2\n⟫s:⟦ [x]⟧\n⟪  k: v\n⟫", configure.File{Exact: []string{"l", "m", "s"}}},
		{"absent", "a.yml", "", "⟪a.b: 1\n⟫l:\n⟪- name: x\n  v: 1\n⟫- ⟪old: 1\n  ⟫name: y\ne: [⟪D=1, ⟫E=1]\nm:⟦ {}⟧\n⟪  k: 1\n⟫", absent("a.b", "l[name=x]", "l.old", "e[D]", "*.k")},
		{"absent", "a.toml", "z = 1", "z = 1\n⟪y = 1\n[a]\nb = 1\n⟫[c]\nl = [⟪'x', ⟫'y']\n⟪[a.d]\n⟫", absent("y", "a", "c.l[x]")},
		{"absent", ".env", "", "⟪A=1\n⟫B=1\n⟪A=2\n⟫", absent("A")},
		{"rival is absent", "a.yml", "spec: {maxUnavailable: 1}", "spec:\n⟪  minAvailable: 1\n⟫⟦  maxUnavailable: 1\n⟧", absent("spec.minAvailable")},
		{"properties", "a.properties", "a.b=2\nlong=xy\nn={{ odd }}", "! c\n⟪old 1\n⟫a.b : ⟪1⟫⟦2⟧\nlong = x\\\n   y\n⟦n = a<b & \\u00e9\n⟧", absent("old")},
		{"Latin-1", "a.properties", "a=é\nb=2", "a=\xE9\nb=⟪1⟫⟦2⟧\n", none},
		{"profiles", "application.properties", "p=2\nq=1", "p=⟪1⟫⟦2\nq=1⟧\n#---\nspring.config.activate.on-profile=dev\np=1\n", none},
		{"INI", "tox.ini", "[a]\nport = 2\ndeps = c\nnew = {{ yes }}\n[b]\nflag", "; c\n[a]\nPort: ⟪1⟫⟦2⟧ ; why\n⟪old = 1\n⟫deps =\n  a\n  b\n⟦  c\nnew = true\n\n[b]\nflag\n⟧", absent("a.old")},
		{"XML", "pom.xml", "<project><name>{{ odd }}</name><modules><module>b</module></modules><build a='1'><x>1</x></build><dependencies><dependency><artifactId>b</artifactId><version>2</version></dependency><dependency><artifactId>c</artifactId></dependency></dependencies></project>",
			"<?xml version='1.0'?>\n<project>\n\t<name>⟪x⟫⟦a&lt;b &amp; é⟧</name> <!-- c -->\n⟪\t<url>u</url>\n⟫\t<modules><module>a</module>⟦<module>b</module>⟧</modules>\n\t<build⟪/>⟫⟦ a=\"1\">\n\t\t<x>1</x>\n\t</build>⟧\n\t<dependencies>\n\t\t<dependency><artifactId>b</artifactId><version>⟪1⟫⟦2⟧</version></dependency>\n⟦\t\t<dependency>\n\t\t\t<artifactId>c</artifactId>\n\t\t</dependency>\n⟧\t</dependencies>\n</project>\n", absent("project.url")},
		{"XML in another encoding", "A.XML", "<a>é</a>", "<?xml version='1.0' encoding='ISO-8859-1'?>\n<a>⟪e⟫⟦&#233;⟧</a>\n", none},
		{"XML with keys", "a.xml", "<c><p><name>b</name></p></c>", "<c>\n <p><name>a</name></p>\n⟦ <p>\n  <name>b</name>\n </p>\n⟧</c>\n", configure.File{Keys: map[string][]string{"c.p": {"name"}}}},
		{"a route is no Ingress rule", "a.yml", "spec: {rules: [{backendRefs: [{name: b}]}]}", "spec: {rules: [{backendRefs: [{name: a}]}⟦, {backendRefs: [{name: b}]}⟧]}\n", none},
		{"a script's lines", "a.yml", "commands: [b]", "commands: [a⟦, b⟧]\n", none},
		{"variables in text", "a.yml", "a: {{ 'x-' ~ yes }}\nb: {{ [yes, nothing]|join('/') }}\nc: {{ '%s' % yes }}\nd: {{ 1 if yes|string == 'True' else 2 }}", "z: 1\n⟦a: x-true\nb: true/null\nc: true\nd: 1\n⟧", none},
		{"a command that starts with a variable", "a.yml", "script: [OS=b make]\nenv: [O=-a -c]", "script: [OS=a make⟦, OS=b make⟧]\nenv: [O=-a -⟪b⟫⟦c⟧]\n", none},
		{"a package without a version", "p.toml", "project.dependencies = ['A.b', 'c']", "project.dependencies = ['a-b>=1'⟦, 'c'⟧]\n", none},
		{"a name without a value", "c.yml", "services: {a: {environment: [A], volumes: [/d, 'y:/e'], secrets: [s]}}", "services: {a: {environment: [A=1], volumes: ['d:/d', '⟪x:/e/⟫⟦y:/e⟧'], secrets: [{source: s}]}}\n", none},
		{"kinds without metadata", "k.yml", "apiVersion: k/v1\nkind: B\nv: 2", "apiVersion: k/v1\nkind: A\nv: 1\n⟦---\napiVersion: k/v1\nkind: B\nv: 2\n⟧", none},
		{"one kind without metadata", "k.yml", "apiVersion: k/v1\nkind: A\nv: 2", "apiVersion: k/v1\nkind: A\nv: ⟪1⟫⟦2⟧\n", none},
		{"jobs", "w.yml", "jobs: {t: {needs: b, runs-on: [own, linux], strategy: {matrix: {command: [c]}}}}", "jobs:\n t:\n  needs: ⟦[⟧a⟦, b]⟧\n  runs-on: ⟪ubuntu⟫⟦[own, linux]⟧\n  strategy: {matrix: {command: [a⟦, c⟧]}}\n", none},
		{"another registry", "w.yml", "runs: {steps: [{uses: d/login@v3, with: {registry: r, username: b}}]}", "runs: {steps: [{uses: d/login@v3, with: {username: a}}⟦, {uses: d/login@v3, with: {registry: r, username: b}}⟧]}\n", none},
		{"another script", "w.yml", "runs: {steps: [{uses: a/script, with: {script: b}}]}", "runs: {steps: [{uses: a/script, with: {script: a}}⟦, {uses: a/script, with: {script: b}}⟧]}\n", none},
		{"another series", "r.yml", "groups: [{name: g, rules: [{record: r, labels: {q: b}}]}]", "groups: [{name: g, rules: [{record: r, labels: {q: a}}⟦, {record: r, labels: {q: b}}⟧]}]\n", none},
		{"conditions of another tool", "a.yml", "conditions: [{type: h, v: 2}]", "conditions: [{type: h, v: 1}⟦, {type: h, v: 2}⟧]\n", none},
		{"OpenAPI", "a.yml", "paths: {/a: {get: {parameters: [{name: a, in: query}]}}}", "paths: {/a: {get: {parameters: [{name: a, in: path}⟦, {name: a, in: query}⟧]}}}\n", none},
		{"Helm values", "values.yml", "ingress: {hosts: [{host: h, paths: [{path: /b}]}]}", "ingress: {hosts: [{host: h, paths: [{path: /a}⟦, {path: /b}⟧]}]}\n", none},
		{"MSBuild", "a.csproj", `<Project><PropertyGroup Condition="c"><A>2</A></PropertyGroup><ItemGroup><None Update="b"/></ItemGroup></Project>`,
			`<Project><PropertyGroup><A>1</A></PropertyGroup>⟦<PropertyGroup Condition="c">` + "\n  <A>2</A>\n" + `</PropertyGroup>⟧<ItemGroup><None Update="a"/>⟦<None Update="b"/>⟧</ItemGroup></Project>` + "\n", none},
		{"error pages", "web.xml", "<web-app><error-page><error-code>500</error-code></error-page></web-app>", "<web-app>\n <error-page><error-code>404</error-code></error-page>\n⟦ <error-page>\n  <error-code>500</error-code>\n </error-page>\n⟧</web-app>\n", none},
		{"repeated INI keys", "a.ini", "extension=a\nm=2", "extension=a\nextension=b\nm=1\nm=2\n", none},
		{"an ESLint rule's other options", "e.json", `{"rules": {"a": ["error", {"n": 2}], "b": ["error"], "c": ["error", "x"]}}`,
			`{"rules": {"a": ["⟪warn⟫⟦error⟧", {"n": ⟪1⟫⟦2⟧, "k": 1}], "b": ["error", "x"], "c": ⟪"off"⟫⟦["error", "x"]⟧}}` + "\n", none},
		{"requirements on one line", "setup.cfg", "[options]\ninstall_requires = b\n[t]\ndeps = a\nsetenv =\n  A = 2", "[options]\ninstall_requires =⟪ ⟫⟦\n    ⟧a⟦\n    b⟧\n[t]\ndeps = a>1\nsetenv =\n  A = ⟪1⟫⟦2⟧\n", none},
		{"a hook's requirements", "p.yml", "repos: [{repo: r, hooks: [{id: a, additional_dependencies: [a==2]}]}]", "repos: [{repo: r, hooks: [{id: a, additional_dependencies: [a==⟪1⟫⟦2⟧]}]}]\n", none},
		{"flags", "a.yml", "extra: [-p, b, -q, c]", "extra: [-p, a, -p, b⟦, -q, c⟧]\n", none},
		{"another object without its kind", "a.yml", "metadata: {name: b}", "kind: M\nmetadata: {name: a}\n⟦---\nmetadata: {name: b}\n⟧", none},
		{"an empty element", "a.xml", "<a><b>{{ empty }}</b></a>", "<a><b>⟪1⟫</b></a>\n", configure.File{Exact: []string{"a.b"}}},
		{"XML attributes", "web.xml", `<c><add key="b" value="1"/></c>`, "<c>\n  <add key='a' value='1'/>\n⟦  <add key=\"b\" value=\"1\"/>\n⟧</c>\n", none},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, saved := range []func(string) string{strings.Clone, func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }} {
				result, err := c.ensure(t, saved(side(c.marked, "⟦", "⟧")))
				require.NoError(t, err)
				require.Equal(t, saved(side(c.marked, "⟪", "⟫")), result)
			}
		})
	}
}

func TestADoubtfulRepairIsRefused(t *testing.T) {
	var none configure.File
	for _, c := range []repairCase{
		{"2 in the file could be meant", "a.yml", "l: [{name: a, v: 3}]", "l: [{name: a, v: 1}, {name: a, v: 2}]", none},
		{"2 in the file could be meant", "a.yml", "kind: M\nv: 2", "kind: M\nmetadata: {name: a}\n---\nkind: M\nmetadata: {name: b, namespace: c}\nv: 2", none},
		{"needs its name", "a.yml", "containers: [{image: b}]", "containers: [{name: a, image: a}]", none},
		{"one item has its name", "a.yml", "spec: {ports: [{name: a, port: 2}]}", "spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}", none},
		{"cannot stand beside exec", "a.yml", "livenessProbe: {httpGet: {port: 1}}", "livenessProbe: {exec: {command: [x]}}", none},
		{"dotted in one", "a.yml", "a: {b: 2}", "a.b: 1", none},
		{"would discard", "a.yml", "build: {target: x}", "build: ./app", none},
		{"another form", "a.yml", "services: {a: {volumes: ['b:/b']}}", "services: {a: {volumes: [{source: a, target: /b}]}}", none},
		{"has another name", "a.xml", "<c><p><name>b</name></p></c>", "<c><p><name>a</name></p></c>", none},
		{"several times", "a.ini", "limit=1", "limit=1\nlimit=2", none},
		{"2 in the file could be meant", "a.properties", "a=1", "a=1\n#---\na=2", none},
		{"another form", "a.yml", "services: {a: {ports: ['81:80']}}", "services: {a: {ports: [{published: 81, target: 80}]}}", none},
		{"another form", "a.yml", "services: {a: {ports: [{published: 81, target: 80}]}}", "services: {a: {ports: ['81:80']}}", none},
		{"cannot stand beside value", "a.yml", "tolerations: [{key: k, operator: Exists}]", "tolerations: [{key: k, operator: Equal, value: v}]", configure.File{Keys: map[string][]string{"tolerations": {"key"}}}},
		{"cannot stand beside uses", "a.yml", "jobs: {a: {runs-on: x}}", "jobs: {a: {uses: ./w.yml}}", none},
		{"a name for each", "a.yml", "spec: {ports: [{name: m, port: 2}]}", "kind: Service\nspec: {ports: [{port: 1}]}", none},
		{"cannot have a nodePort", "a.yml", "spec: {type: ClusterIP}", "kind: Service\nspec: {type: NodePort, ports: [{port: 1, nodePort: 2}]}", none},
		{"cover one directory", "a.yml", "updates: [{package-ecosystem: npm, directory: /a}]", "updates: [{package-ecosystem: npm, directories: [/, /a/]}]", none},
		{"must be a string", "a.yml", "containers: [{name: a, env: [{name: P, value: 80}]}]", "apiVersion: v1\nkind: Pod\ncontainers: [{name: a}]", none},
		{"both in a List", "a.yml", "kind: M\nmetadata: {name: a}", "apiVersion: v1\nkind: List\nitems: [{kind: M, metadata: {name: a}}]", none},
		{"another value after -p", "a.yml", "extra: [-p, b]", "extra: [-p, a, b]", none},
		{"may hold several items", "a.toml", "addopts = ['-x']", "addopts = '-ra -q'", none},
		{"list with indexes", "application.yml", "a.l: [b]", "a.l[0]: a", none},
		{"list with indexes", "application.properties", "a.l[0]=b", "a.l=a", none},
		{"is empty in the template", "a.xml", "<a><b>{{ nothing }}</b></a>", "<a><b>1</b></a>", none},
		{"would discard", "a.ini", "l =", "l =\n  a", none},
		{"given and dynamic", "a.toml", "project.version = '1'", "project.dynamic = ['version']", none},
		{"several times", "a.ini", "extension=c", "extension=a\nextension=b", none},
		{`set format = "text"`, "a.yml", "a: 1", "a: {{ .Values.a }}", none},
		{"cannot be repaired in place", "a.xml", "<b/>", "<a/>", none},
		{"the template has nothing there", "a.yml", "a: 1", "a: 2", configure.File{Exact: []string{"b"}}},
		{"the template has it", "a.yml", "a: 1", "a: 2", configure.File{Absent: []string{"a"}}},
	} {
		result, err := c.ensure(t, c.marked)
		assert.ErrorContains(t, err, c.name)
		assert.Equal(t, c.marked, result)
	}
}

func TestShowValuesHidesCredentialsUnderShortOrIndirectNames(t *testing.T) {
	for shape, hidden := range map[string]bool{
		"a.yml env: [{name: DB_PASS, value: @}]":                       true,
		"a.yml jwt: {signingKey: @}":                                   true,
		"a.yml db: {pwd: @}":                                           true,
		"a.yml auths: {r: {auth: @}}":                                  true,
		"a.yml url: postgres://me:@@db/x":                              true,
		"a.yml command: [redis-server, --requirepass, @]":              true,
		"a.yml test: mysqladmin ping -p@":                              true,
		"a.yml run: curl -u me:@ host":                                 true,
		"a.xml <c><add key='Smtp:Password' value='@'/></c>":            true,
		"a.xml <c><p><name>db.password</name><value>@</value></p></c>": true,
		"a.xml <c><add name='Theme' value='@'/></c>":                   false,
		"a.yml env: [{name: MODE, value: @}]":                          false,
		"a.yml command: [serve, -p, '80', @]":                          false,
	} {
		path, text, _ := strings.Cut(shape, " ")
		spec := specOf(configure.File{Path: path, Template: strings.Replace(text, "@", "tulip", 1)})
		ws := open(t, spec, map[string]string{path: strings.Replace(text, "@", "maple", 1)})
		report, err := (&configure.Configurer{Spec: spec, ShowValues: true}).Check(t.Context(), ws)
		require.NoError(t, err)
		assert.True(t, report.Found(), shape)
		assert.Equal(t, hidden, !strings.Contains(report.String(), "maple") && !strings.Contains(report.String(), "tulip"), report.String())
	}
}

func TestXMLThatIsOnlyASketchGoesToAModel(t *testing.T) {
	for _, sketch := range []string{"<a>1</a>\n<b>2</b>", "<a>... <b>2</b> ...</a>"} {
		assert.True(t, specOf(configure.File{Path: "a.xml", Template: sketch}).NeedsModel(), sketch)
	}
}
