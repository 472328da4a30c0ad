package configure_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A listCase is one item of a file's list and one of a template's. The frame has "§" where the items go.
type listCase struct{ frame, had, asked string }

func (c listCase) with(items ...string) string {
	separator := ", "
	if strings.HasPrefix(c.frame, "<") {
		separator = ""
	}
	return strings.Replace(c.frame, "§", strings.Join(items, separator), 1)
}

func (c listCase) ensure(t *testing.T) (string, error) {
	path := "a.yml"
	if strings.HasPrefix(c.frame, "<") {
		path = "a.xml"
	}
	return repairCase{path: path, template: c.with(c.asked)}.ensure(t, c.with(c.had))
}

func (c listCase) requireResult(t *testing.T, items ...string) {
	result, err := c.ensure(t)
	require.NoError(t, err)
	bare := strings.NewReplacer(" ", "", "\n", "", `"`, "", "'", "")
	require.Equal(t, bare.Replace(c.with(items...)), bare.Replace(result))
}

func service(list string) string { return "services: {a: {" + list + ": [§]}}" }

const (
	tolerations  = "tolerations: [§]"
	routeRules   = "spec: {rules: [§]}"
	hpaMetrics   = "spec: {metrics: [§]}"
	endpoints    = "kind: ServiceMonitor\nspec: {endpoints: [§]}"
	steps        = "jobs: {a: {steps: [§]}}"
	ignored      = "updates: [{package-ecosystem: npm, ignore: [§]}]"
	alerts       = "groups: [{name: g, rules: [§]}]"
	targets      = "scrape_configs: [{job_name: j, static_configs: [§]}]"
	dependencies = "<project><dependencies>§</dependencies></project>"
	plugins      = "<project><build><plugins>§</plugins></build></project>"
	resources    = "<project><build><resources>§</resources></build></project>"
	repositories = "<project><repositories>§</repositories></project>"
	webApp       = "<web-app>§</web-app>"
)

// elements writes an XML element from its name, and the names and contents of its children.
func elements(name string, children ...string) string {
	text := "<" + name + ">"
	for i := 0; i < len(children); i += 2 {
		text += "<" + children[i] + ">" + children[i+1] + "</" + children[i] + ">"
	}
	return text + "</" + name + ">"
}

func TestADistinctItemIsAdded(t *testing.T) {
	for name, c := range map[string]listCase{
		"Service port, protocol":        {"spec: {ports: [§]}", "{name: u, port: 53, protocol: UDP}", "{name: t, port: 53}"},
		"container port, protocol":      {"containers: [{name: c, ports: [§]}]", "{containerPort: 53}", "{containerPort: 53, protocol: UDP}"},
		"mount of the same volume":      {"volumeMounts: [§]", "{name: v, mountPath: /a}", "{name: v, mountPath: /b}"},
		"toleration, effect":            {tolerations, "{key: k, effect: NoSchedule}", "{key: k, effect: NoExecute}"},
		"toleration of one effect":      {tolerations, "{key: k, operator: Exists}", "{key: k, operator: Exists, effect: NoExecute}"},
		"toleration of all effects":     {tolerations, "{key: k, operator: Exists, effect: NoExecute}", "{key: k, operator: Exists}"},
		"toleration of one value":       {tolerations, "{key: k, operator: Exists}", "{key: k, operator: Equal, value: v}"},
		"toleration of all values":      {tolerations, "{key: k, value: v}", "{key: k, operator: Exists}"},
		"toleration of all keys":        {tolerations, "{key: k, operator: Exists}", "{operator: Exists}"},
		"taint, effect":                 {"spec: {taints: [§]}", "{key: k, effect: NoSchedule}", "{key: k, effect: NoExecute}"},
		"field selector, operator":      {"matchFields: [§]", "{key: k, operator: In, values: [a]}", "{key: k, operator: NotIn, values: [b]}"},
		"envFrom, prefix":               {"envFrom: [§]", "{prefix: A_, secretRef: {name: s}}", "{secretRef: {name: s}}"},
		"metric, selector":              {hpaMetrics, "{external: {metric: {name: m, selector: {matchLabels: {q: a}}}}}", "{external: {metric: {name: m, selector: {matchLabels: {q: b}}}}}"},
		"route parent, section":         {"spec: {parentRefs: [§]}", "{name: g, sectionName: http}", "{name: g, sectionName: https}"},
		"route rule, matches":           {routeRules, "{matches: [{path: {value: /a}}]}", "{matches: [{path: {value: /b}}]}"},
		"route filter, mirror":          {"spec: {rules: [{name: r, filters: [§]}]}", "{type: RequestMirror, requestMirror: {backendRef: {name: a}}}", "{type: RequestMirror, requestMirror: {backendRef: {name: b}}}"},
		"monitor endpoint, path":        {endpoints, "{port: web}", "{port: web, path: /probe}"},
		"endpoint of another kind":      {"kind: Other\nspec: {endpoints: [§]}", "{port: 80, host: a}", "{port: 80, host: b}"},
		"monitor endpoint, params":      {endpoints, "{port: web, params: {m: [a]}}", "{port: web, params: {m: [b]}}"},
		"relabeling, source labels":     {"relabelings: [§]", "{sourceLabels: [a, b]}", "{sourceLabels: [a]}"},
		"Compose port, protocol":        {service("ports"), "'53:53'", "'53:53/udp'"},
		"Compose port, no host port":    {service("ports"), "{target: 53, protocol: udp}", "{target: 53}"},
		"Compose port, both forms":      {service("ports"), "{target: 53, protocol: udp}", "'53'"},
		"Compose port from a range":     {service("ports"), "'8000-9000:80'", "'8000-9000:81'"},
		"Compose port, any free one":    {service("ports"), "{published: 0, target: 80}", "{published: 0, target: 81}"},
		"Compose port, address":         {service("ports"), "'127.0.0.1:80:80'", "'10.0.0.1:80:80'"},
		"Compose secret, target":        {service("secrets"), "{source: s}", "{source: s, target: t}"},
		"Compose volume on Windows":     {service("volumes"), `'C:\a:C:\x'`, `'C:\b:C:\y'`},
		"Compose volume from Windows":   {service("volumes"), "'C:/a:/x'", "'C:/a:/y'"},
		"Compose device, permissions":   {service("devices"), "'/dev/a:rw'", "'/dev/b:rw'"},
		"Compose host, address family":  {service("extra_hosts"), "'h=10.0.0.1'", "'h=::1'"},
		"step, directory":               {steps, "{run: make, working-directory: a}", "{run: make, working-directory: b}"},
		"step, other than the root":     {steps, "{run: make}", "{run: make, working-directory: b}"},
		"step, image":                   {steps, "{uses: d/build@v6, with: {context: a}}", "{uses: d/build@v6, with: {context: b}}"},
		"matrix, wider exclusion":       {"jobs: {a: {strategy: {matrix: {exclude: [§]}}}}", "{os: w, go: 1}", "{os: w}"},
		"ignore some versions":          {ignored, "{dependency-name: a}", "{dependency-name: a, versions: [2.x]}"},
		"ignore all versions":           {ignored, "{dependency-name: a, versions: [2.x]}", "{dependency-name: a}"},
		"ignore other versions":         {ignored, "{dependency-name: a, versions: 1.x}", "{dependency-name: a, versions: 2.x}"},
		"alert, severity":               {alerts, "{alert: A, labels: {severity: low}}", "{alert: A, labels: {severity: high}}"},
		"dependency, classifier":        {dependencies, elements("dependency", "artifactId", "a"), elements("dependency", "artifactId", "a", "classifier", "c")},
		"dependency, type":              {dependencies, elements("dependency", "artifactId", "a", "type", "pom"), elements("dependency", "artifactId", "a")},
		"plugin, not the default group": {plugins, elements("plugin", "artifactId", "a"), elements("plugin", "groupId", "g", "artifactId", "a")},
		"processor, classifier":         {"<annotationProcessorPaths>§</annotationProcessorPaths>", elements("path", "artifactId", "a", "classifier", "b"), elements("path", "artifactId", "a", "classifier", "c")},
		"copied artifact, destination":  {"<project><artifactItems>§</artifactItems></project>", elements("artifactItem", "artifactId", "a", "outputDirectory", "b"), elements("artifactItem", "artifactId", "a", "outputDirectory", "c")},
		"resource, some files":          {resources, elements("resource", "directory", "d"), elements("resource", "directory", "d", "filtering", "true", "includes", "<include>a</include>")},
		"resource, the other files":     {resources, elements("resource", "directory", "d", "filtering", "true", "includes", "<include>a</include>"), elements("resource", "directory", "d", "filtering", "false", "excludes", "<exclude>a</exclude>")},
		"repository of the same name":   {repositories, elements("repository", "id", "a", "name", "N"), elements("repository", "id", "b", "name", "N")},
		"dispatcher":                    {"<web-app><filter-mapping><url-pattern>/</url-pattern>§</filter-mapping></web-app>", "<dispatcher>REQUEST</dispatcher>", "<dispatcher>ERROR</dispatcher>"},
		"role":                          {"<web-app><security-constraint><display-name>c</display-name><auth-constraint>§</auth-constraint></security-constraint></web-app>", "<role-name>a</role-name>", "<role-name>b</role-name>"},
		"connector, address":            {"<Server><Service>§</Service></Server>", "<Connector port='80' address='a'/>", "<Connector port='80' address='b'/>"},
		"MSBuild item, condition":       {"<Project><ItemGroup>§</ItemGroup></Project>", "<R Include='a' Condition='b'/>", "<R Include='a' Condition='c'/>"},
		"policy rule, protocol":         {"spec: {egress: [§]}", "{ports: [{port: 53, protocol: UDP}]}", "{ports: [{port: 53}]}"},
	} {
		t.Run(name, func(t *testing.T) { c.requireResult(t, c.had, c.asked) })
	}
}

func TestAnItemWithAnotherValueIsChangedInPlace(t *testing.T) {
	// Each item is written once, with what the repair removes between ⟪⟫ and what it adds between ⟦⟧.
	for name, c := range map[string]struct{ frame, marked string }{
		"toleration":          {tolerations, "{key: k, effect: NoExecute, tolerationSeconds: ⟪1⟫⟦2⟧}"},
		"mount with a slash":  {"volumeMounts: [§]", "{name: ⟪a⟫⟦b⟧, mountPath: /d⟪/⟫}"},
		"envFrom":             {"envFrom: [§]", "{configMapRef: {name: c, optional: ⟪true⟫⟦false⟧}}"},
		"resize policy":       {"resizePolicy: [§]", "{resourceName: cpu, restartPolicy: ⟪NotRequired⟫⟦RestartContainer⟧}"},
		"projected token":     {"projected: {sources: [§]}", "{serviceAccountToken: {path: t, expirationSeconds: ⟪600⟫⟦900⟧}}"},
		"preference":          {"preferredDuringSchedulingIgnoredDuringExecution: [§]", "{weight: ⟪1⟫⟦2⟧, podAffinityTerm: {topologyKey: z}}"},
		"limit range":         {"kind: LimitRange\nspec: {limits: [§]}", "{type: Container, max: {cpu: ⟪1⟫⟦2⟧}}"},
		"certificate":         {"spec: {tls: [§]}", "{hosts: [h], secretName: ⟪a⟫⟦b⟧}"},
		"pod metric":          {hpaMetrics, "{pods: {metric: {name: m}, target: {averageValue: ⟪1⟫⟦2⟧}}}"},
		"external metric":     {hpaMetrics, "{external: {metric: {name: m}, target: {value: ⟪1⟫⟦2⟧}}}"},
		"object metric":       {hpaMetrics, "{object: {metric: {name: m}, describedObject: {name: o}, target: {value: ⟪1⟫⟦2⟧}}}"},
		"container metric":    {hpaMetrics, "{containerResource: {name: cpu, container: c, target: {averageValue: ⟪1⟫⟦2⟧}}}"},
		"scaling policy":      {"spec: {behavior: {scaleUp: {policies: [§]}}}", "{type: Pods, periodSeconds: 60, value: ⟪1⟫⟦2⟧}"},
		"route rule":          {routeRules, "{matches: [{path: {value: /a}}], backendRefs: [{name: b, port: ⟪1⟫⟦2⟧}]}"},
		"route filter":        {"spec: {rules: [{name: r, filters: [§]}]}", "{type: URLRewrite, urlRewrite: {hostname: ⟪a⟫⟦b⟧}}"},
		"monitor endpoint":    {endpoints, "{port: web, interval: ⟪1s⟫⟦2s⟧}"},
		"Compose port":        {service("ports"), "'⟪0.0.0.0:⟫80:⟪81⟫⟦82⟧'"},
		"Compose secret":      {service("secrets"), "{source: ⟪a⟫⟦b, target: /run/secrets/a⟧}"},
		"Compose config":      {service("configs"), "{source: ⟪a⟫⟦b, target: /a⟧}"},
		"Compose device":      {service("devices"), "'/dev/⟪a⟫⟦b⟧:/dev/x'"},
		"Compose bare device": {service("devices"), "'⟪/dev/a:⟫/dev/x'"},
		"Compose tmpfs":       {service("tmpfs"), "'/run:size=⟪1m⟫⟦2m,mode=755⟧'"},
		"Compose host":        {service("extra_hosts"), "'h:10.0.0.⟪1⟫⟦2⟧'"},
		"Compose env_file":    {service("env_file"), "{path: e, required: ⟪true⟫⟦false⟧}"},
		"Compose sysctl":      {service("sysctls"), "'net.range=1 ⟪2⟫⟦3⟧'"},
		"Compose label":       {"services: {a: {deploy: {labels: [§]}}}", "'rule=a || ⟪b⟫⟦c⟧'"},
		"Compose subnet":      {"networks: {n: {ipam: {config: [§]}}}", "{subnet: s, gateway: ⟪a⟫⟦b⟧}"},
		"uploaded artifact":   {steps, "{uses: actions/upload-artifact@v4, with: {name: n, path: ⟪a⟫⟦b⟧}}"},
		"hook's npm package":  {"repos: [{repo: r, hooks: [{id: h, additional_dependencies: [§]}]}]", "'@types/node@⟪1⟫⟦2⟧'"},
		"table key":           {"Resources: {T: {Properties: {KeySchema: [§]}}}", "{AttributeName: ⟪a⟫⟦b⟧, KeyType: HASH}"},
		"table index":         {"GlobalSecondaryIndexes: [§]", "{IndexName: i, Projection: {ProjectionType: ⟪ALL⟫⟦KEYS_ONLY⟧}}"},
		"block device":        {"BlockDeviceMappings: [§]", "{DeviceName: d, Ebs: {VolumeSize: ⟪1⟫⟦2⟧}}"},
		"repository":          {repositories, elements("repository", "id", "a", "name", "⟪M⟫⟦N⟧")},
		"resource":            {resources, elements("resource", "directory", "d", "filtering", "⟪false⟫⟦true⟧")},
		"report set":          {"<project><reportSets>§</reportSets></project>", elements("reportSet", "inherited", "⟪false⟫⟦true⟧")},
		"element named env":   {"<project><properties>§</properties></project>", "<env>⟪a⟫⟦b⟧</env>"},
		"default error page":  {webApp, elements("error-page", "location", "/⟪a⟫⟦b⟧")},
	} {
		t.Run(name, func(t *testing.T) {
			asked := side(c.marked, "⟪", "⟫")
			listCase{c.frame, side(c.marked, "⟦", "⟧"), asked}.requireResult(t, asked)
		})
	}
}

func TestATemplateMayGivePartOfAnItem(t *testing.T) {
	for name, c := range map[string]listCase{
		"toleration":     {tolerations, "{key: k, operator: Exists, effect: NoExecute}", "{key: k, effect: NoExecute}"},
		"route rule":     {routeRules, "{matches: [{path: {value: /a}}, {path: {value: /b}}]}", "{matches: [{path: {value: /b}}]}"},
		"certificate":    {"spec: {tls: [§]}", "{hosts: [a], secretName: s}, {hosts: [b], secretName: s}", "{hosts: [b], secretName: s}"},
		"step":           {steps, "{run: make, working-directory: a}", "{run: make}"},
		"ignore":         {ignored, "{dependency-name: a, versions: [1.x, 2.x]}", "{dependency-name: a, versions: [2.x]}"},
		"targets":        {targets, "{targets: [a, b], labels: {c: d}}", "{targets: [b]}"},
		"hook's package": {"repos: [{repo: r, hooks: [{id: h, additional_dependencies: [§]}]}]", "'@types/node@1'", "'@types/node'"},
		"plugin":         {plugins, elements("plugin", "groupId", "g", "artifactId", "a"), elements("plugin", "artifactId", "a")},
		"plugin's group": {plugins, elements("plugin", "groupId", "org.apache.maven.plugins", "artifactId", "a"), elements("plugin", "artifactId", "a")},
		"mapping":        {webApp, elements("servlet-mapping", "servlet-name", "s", "url-pattern", "/a", "url-pattern", "/b"), elements("servlet-mapping", "servlet-name", "s", "url-pattern", "/b")},
	} {
		t.Run(name, func(t *testing.T) { c.requireResult(t, c.had) })
	}
}

func TestOneItemDoesNotAnswerForTwo(t *testing.T) {
	c := listCase{steps, "{run: make, working-directory: a}", "{run: make}, {run: make, working-directory: a}"}
	c.requireResult(t, c.asked)
}

func TestAnItemThatMayBeAnotherIsRefused(t *testing.T) {
	const several = "2 in the file could be meant"
	version := func(v string) string { return elements("dependency", "artifactId", "a", "version", v) }
	property := func(v string) string { return elements("PropertyGroup", "A", v) }
	for name, c := range map[string]struct {
		listCase
		message string
	}{
		"overridden variable":   {listCase{"env: [§]", "{name: A, value: a}, {name: A, value: b}", "{name: A, value: a}"}, several},
		"overridden volume":     {listCase{service("volumes"), "'a:/d', 'b:/d'", "'a:/d'"}, several},
		"overridden dependency": {listCase{dependencies, version("1") + version("2"), version("1")}, several},
		"overridden property":   {listCase{"<Project>§</Project>", property("1") + property("2"), property("1")}, several},
		"one name, two ids":     {listCase{"l: [§]", "{name: a, id: 1}", "{name: a, id: 2}"}, "differs in id"},
		"one id, two names":     {listCase{"l: [§]", "{name: a, id: 1}", "{name: b, id: 1}"}, "differs in name"},
		"one name, two keys":    {listCase{"l: [§]", "{name: a, key: b}", "{name: a, key: c}"}, "differs in key"},
		"alert":                 {listCase{alerts, "{alert: A, expr: a, labels: {long: 1h}}", "{alert: A, expr: b, labels: {long: 6h}}"}, "differs in labels"},
		"targets":               {listCase{targets, "{targets: [t], labels: {e: a}}", "{targets: [t], labels: {e: b}}"}, "differs in labels"},
		"conditional property":  {listCase{"<Project><PropertyGroup>§</PropertyGroup></Project>", "<A Condition='a'>1</A>", "<A Condition='b'>2</A>"}, "another @Condition"},
		"another secret":        {listCase{service("secrets"), "{source: b, target: a}", "a"}, "another form"},
		"port on all addresses": {listCase{service("ports"), "'80:80'", "'127.0.0.1:80:80'"}, "on all addresses"},
		"metric's target":       {listCase{hpaMetrics, "{resource: {name: cpu, target: {averageUtilization: 1}}}", "{resource: {name: cpu, target: {averageValue: 1}}}"}, "cannot stand beside"},
		"volume's source":       {listCase{"volumes: [§]", "{name: v, cephfs: {path: /}}", "{name: v, emptyDir: {}}"}, "cannot stand beside"},
		"mypy module":           {listCase{"tool: {mypy: {overrides: [§]}}", "{module: [a, b], strict: true}", "{module: a, strict: false}"}, "two values"},
		"servlet's pattern": {listCase{webApp, elements("servlet-mapping", "servlet-name", "s", "url-pattern", "/a", "url-pattern", "/b"),
			elements("servlet-mapping", "servlet-name", "t", "url-pattern", "/a")}, "mapped twice"},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := c.ensure(t)
			require.ErrorContains(t, err, c.message)
			assert.Equal(t, c.with(c.had), result)
		})
	}
}

func TestAVariableFromAFileTakesThePlaceOfAnotherSource(t *testing.T) {
	c := listCase{"env: [{name: A, valueFrom: {§}}]", "fileKeyRef: {key: k}", "secretKeyRef: {key: k}"}
	c.requireResult(t, c.asked)
}
