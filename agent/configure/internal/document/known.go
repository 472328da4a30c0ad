package document

import (
	"regexp"
	"strings"
)

// This file is what Tenon knows of the files that people keep. Paths are patterns, separated by spaces.

// A knownList says how the items of some lists are told apart.
type knownList struct {
	at string
	// keys holds identities, the best first, separated by "|". In one, "k?" counts only where both items
	// have it, and "k=v" has the default v. "k=v?" has that default in the file, and a template may leave it open.
	keys string
	// unique says that no two items may agree in any one of the identities.
	unique bool
	// needed says that the file's tool rejects an item that has none of them.
	needed bool
	// lastCounts says that an item overrides an earlier one with the same keys.
	lastCounts bool
	// unsure holds keys that may be part of the identity or may be plain values. A repair does not change them.
	unsure string
	// scalar gives the key of an item that is a string.
	scalar func(string) string
	// sourced says that a string which is only a key also names the source that is mounted there.
	sourced bool
}

var knownLists = []knownList{
	// Kubernetes
	{at: "**.containers **.initContainers **.ephemeralContainers", keys: "name", needed: true},
	{at: "**.env", lastCounts: true},
	{at: "**.envFrom", keys: "configMapRef.name prefix= | secretRef.name prefix="},
	{at: "**.resizePolicy", keys: "resourceName"},
	{at: "**.projected.sources", keys: "configMap.name | secret.name | serviceAccountToken.path"},
	{at: "**.volumeMounts", keys: "mountPath"},
	{at: "**.volumeDevices", keys: "devicePath"},
	{at: "**.containers.ports **.initContainers.ports", keys: "name | containerPort protocol=TCP", unique: true},
	{at: "spec.ports items.spec.ports", keys: "name | port protocol=TCP", unique: true},
	{at: "spec.ingress.ports spec.egress.ports", keys: "port= protocol=TCP endPort="},
	{at: "**.hostAliases", keys: "ip"},
	{at: "**.topologySpreadConstraints", keys: "topologyKey whenUnsatisfiable?"},
	{at: "**.tolerations", keys: "key= effect= operator=Equal? value=?"},
	{at: "**.preferredDuringSchedulingIgnoredDuringExecution", keys: "preference | podAffinityTerm"},
	{at: "LimitRange:spec.limits", keys: "type"},
	{at: "status.conditions", keys: "type"},
	{at: "**.ownerReferences", keys: "uid"},
	{at: "**.configMap.items **.secret.items **.downwardAPI.items", keys: "path"},
	{at: "subjects", keys: "name kind? namespace?"},
	{at: "rules", keys: "resources apiGroups= resourceNames= | nonResourceURLs"},
	{at: "spec.rules", keys: "name | host | http host= | matches"},
	{at: "**.http.paths", keys: "path pathType?"},
	{at: "**.ingress.hosts", keys: "host"},
	{at: "**.ingress.hosts.paths", keys: "path pathType?"},
	{at: "spec.tls **.ingress.tls", keys: "secretName | hosts", unique: true},
	{at: "spec.metrics", keys: "resource.name | containerResource.name containerResource.container? | " +
		"pods.metric.name pods.metric.selector=? | external.metric.name external.metric.selector=? | " +
		"object.metric.name object.metric.selector=? object.describedObject.kind? object.describedObject.name?"},
	{at: "spec.behavior.*.policies", keys: "type periodSeconds?"},
	// The Gateway API and the Prometheus Operator
	{at: "spec.parentRefs", keys: "name kind=Gateway? namespace? sectionName? port?"},
	{at: "spec.rules.filters spec.rules.backendRefs.filters", keys: "type requestMirror.backendRef.name? extensionRef.kind? extensionRef.name?"},
	{at: "ServiceMonitor:spec.endpoints spec.podMetricsEndpoints", keys: "port path=/metrics? params=? | targetPort path=/metrics? params=?"},
	// Compose
	{at: "services.*.volumes", keys: "target", scalar: mountTarget, lastCounts: true},
	{at: "services.*.devices", keys: "target", scalar: mountTarget, sourced: true, lastCounts: true},
	{at: "services.*.tmpfs", scalar: tmpfsTarget},
	{at: "services.*.ports", keys: "(hostPort) | target protocol=tcp", scalar: hostPort},
	{at: "services.*.secrets", keys: "(secretFile)", scalar: secretFile, sourced: true, lastCounts: true},
	{at: "services.*.configs", keys: "(configFile)", scalar: configFile, sourced: true, lastCounts: true},
	{at: "services.*.env_file", keys: "path"},
	{at: "services.*.extra_hosts services.*.build.extra_hosts", scalar: hostName},
	{at: "networks.*.ipam.config", keys: "subnet"},
	{at: assignmentLists, scalar: variableName},
	// GitHub Actions
	{at: "jobs.*.steps runs.steps", keys: "id | name | uses with.repository= with.registry? with.path? with.name? with.script? " +
		"with.context? with.file? with.working-directory? | run working-directory=?"},
	{at: "jobs.*.strategy.matrix.*", keys: "name"},
	{at: "jobs.*.strategy.matrix.exclude", keys: "(conditions)"},
	// Dependabot and pre-commit
	{at: "updates", keys: "package-ecosystem directory? target-branch=", needed: true},
	{at: "updates.ignore updates.allow", keys: "(conditions)"},
	{at: "repos", keys: "repo"},
	{at: "repos.hooks", keys: "id alias= name?", needed: true},
	// Prometheus
	{at: "**.scrape_configs", keys: "job_name", needed: true},
	{at: "**.groups.rules", keys: "alert labels.severity? | record labels?", unsure: "labels"},
	{at: "**.static_configs", keys: "targets", unsure: "labels"},
	{at: "remote_write remote_read", keys: "name | url"},
	// OpenAPI
	{at: "paths.**.parameters", keys: "name in?"},
	// CloudFormation
	{at: "**.Statement", keys: "Sid"},
	{at: "**.Policies", keys: "PolicyName"},
	{at: "**.AttributeDefinitions **.KeySchema", keys: "AttributeName"},
	{at: "Resources.*.Properties.KeySchema", keys: "AttributeName | KeyType", unique: true},
	{at: "**.GlobalSecondaryIndexes **.LocalSecondaryIndexes", keys: "IndexName"},
	{at: "**.BlockDeviceMappings", keys: "DeviceName"},
	// Python
	{at: "tool.mypy.overrides", keys: "module"},
	{at: "project.dependencies project.optional-dependencies.* dependency-groups.* build-system.requires", scalar: requirement},
	{at: "tool.uv.dev-dependencies repos.hooks.additional_dependencies " + iniRequirements, scalar: requirement},
	{at: "*.setenv *.set_env", scalar: variableName},
	// Maven and servlets
	{at: "project.**.dependency project.**.exclusion", keys: "artifactId groupId? classifier= type=jar", needed: true, lastCounts: true},
	{at: "project.**.artifactItem", keys: "artifactId groupId? classifier= type=jar outputDirectory? destFileName?", needed: true},
	{at: "project.**.plugins.plugin", keys: "artifactId groupId=org.apache.maven.plugins?", needed: true},
	{at: "**.extensions.extension", keys: "artifactId groupId?"},
	{at: "**.annotationProcessorPaths.path **.annotationProcessorPaths.annotationProcessorPath", keys: "artifactId groupId? classifier?"},
	{at: "**.executions.execution **.reportSets.reportSet", keys: "id=default"},
	{at: "**.repositories.repository **.pluginRepositories.pluginRepository project.developers.developer settings.mirrors.mirror", keys: "id"},
	{at: "**.resources.resource **.testResources.testResource", keys: "directory targetPath=? includes=**?"},
	{at: "web-app.servlet", keys: "servlet-name"},
	{at: "web-app.filter", keys: "filter-name"},
	{at: "web-app.servlet-mapping web-app.filter-mapping", keys: "url-pattern filter-name?"},
	{at: "web-app.listener", keys: "listener-class"},
	{at: "web-app.error-page", keys: "error-code= exception-type="},
	{at: "web-app.mime-mapping", keys: "extension"},
	{at: "web-app.security-role", keys: "role-name"},
	{at: "web-app.security-constraint", keys: "display-name"},
	{at: "web-app.resource-ref web-app.env-entry", keys: "res-ref-name | env-entry-name"},
	{at: "Server.Service.Connector", keys: "@port @address?"},
	{at: "**.context-param **.init-param", keys: "param-name"},
	// MSBuild
	{at: "Project.PropertyGroup", keys: "@Condition= @Label?", lastCounts: true},
	{at: "Project.ItemGroup", keys: "@Condition= @Label?"},
}

var (
	// attributeKeys identify an XML element wherever it stands.
	attributeKeys = identitiesOf("@name | @id | @key | @Name | @Id | @Key | @Include @Condition? | @Update @Condition? | @Remove @Condition? | " +
		"@android:name | @ref | @resource | @file | @href | @src | @Project")
	// usualKeys identify the items of any other list.
	usualKeys = append(identitiesOf("name kind? namespace? | metadata.name kind? metadata.namespace? | id | key operator? effect? | Name | Id | Key"), attributeKeys...)
	// usualUnsure is as unsure in a knownList, for the items that usualKeys identify.
	usualUnsure = []string{"id", "key"}
	// compoundKeys are the keys whose values are maps or lists.
	compoundKeys = strings.Fields("labels selector params matches preference podAffinityTerm targets includes url-pattern")
	// documentKeys identify the documents of a YAML stream.
	documentKeys = identitiesOf("metadata.name? name? kind? apiVersion? metadata.namespace? spring.profiles=")
)

// wholeLists are command lines, and other lists in which an item's meaning depends on its position.
const wholeLists = "**.command **.args **.entrypoint **.cmd **.argv **.arguments **.Command **.EntryPoint **.healthcheck.test " +
	"**.source_labels **.sourceLabels **.runArgs **.args.arg **.arguments.argument"

// iniRequirements are lists even when they are written on one line.
const iniRequirements = "options.install_requires options.extras_require.* *.deps"

// choices are given as one string or as a list, and the string is no item of the list.
const choices = "jobs.*.runs-on"

// soleElements occur once, so that their name is a value like any other.
const soleElements = "* project.organization"

// repeatedElements may occur several times, though nothing in their names says so.
const repeatedElements = "web-app.*.url-pattern web-app.filter-mapping.dispatcher web-app.**.auth-constraint.role-name " +
	"web-app.**.web-resource-collection.url-pattern web-app.**.http-method web-app.**.http-method-omission"

// Compose and GitHub Actions accept these as a list, and also as a map or as a single name.
const (
	nameLists       = "on jobs.*.needs services.*.depends_on services.*.networks services.*.env_file"
	assignmentLists = "services.*.environment services.*.labels services.*.annotations services.*.sysctls services.*.deploy.labels " +
		"services.*.build.args services.*.build.labels services.*.build.additional_contexts networks.*.labels volumes.*.labels"
)

// exclusiveKeys are those of which a tool accepts one. With replaces they are two ways to give the same value.
var exclusiveKeys = []struct {
	at, keys string
	replaces bool
}{
	{"**.env[*]", "value valueFrom", true},
	{"**.env.valueFrom", "secretKeyRef configMapKeyRef fieldRef resourceFieldRef fileKeyRef", true},
	{"**.backend.service.port", "name number", true},
	{"**.volumes[*]", "emptyDir configMap secret persistentVolumeClaim hostPath projected downwardAPI nfs csi ephemeral image " +
		"awsElasticBlockStore azureDisk azureFile gcePersistentDisk iscsi gitRepo glusterfs rbd flexVolume cinder cephfs flocker fc " +
		"vsphereVolume quobyte photonPersistentDisk portworxVolume scaleIO storageos", false},
	{"spec.metrics.resource.target spec.metrics.containerResource.target", "averageUtilization averageValue", false},
	{"**.livenessProbe **.readinessProbe **.startupProbe **.lifecycle.*", "exec httpGet tcpSocket grpc sleep", false},
	{"spec.strategy", "type=Recreate rollingUpdate", false},
	{"spec.updateStrategy", "type=OnDelete rollingUpdate", false},
	{"**.tolerations[*]", "operator=Exists value", false},
	{"**.volumeMounts[*]", "subPath subPathExpr", false},
	{"**.paths.backend", "service resource serviceName", false},
	{"spec", "minAvailable maxUnavailable", false},
	{"services.*", "network_mode networks", false},
	{"jobs.*.steps[*] runs.steps[*]", "uses run", false},
	{"jobs.*", "uses steps", false},
	{"jobs.*", "uses runs-on", false},
	{"on.*", "branches branches-ignore", false},
	{"on.*", "tags tags-ignore", false},
	{"on.*", "paths paths-ignore", false},
	{"updates[*]", "directory directories", false},
	{"**.basic_auth", "password password_file", false},
}

var (
	// dottedFiles are read by programs to which a.b and a: {b} are one setting.
	dottedFiles = regexp.MustCompile(`(?i)(^|/)((application|bootstrap)([-.][^/]*)?|elasticsearch|opensearch|kibana|logstash|[a-z]+beat)\.(ya?ml|properties)$`)
	// severities start the setting of an ESLint rule, whose items have positions.
	severities = regexp.MustCompile(`^(off|warn|error|[012])$`)
	// repeatableKeys may be given several times in an INI section, and each value counts.
	repeatableKeys = regexp.MustCompile(`extension$|\[\]$|^(include|replicate[-_]|binlog[-_].*db$|plugin[-_]load[-_]add$|env|exec|fetch$)`)
	assignment     = regexp.MustCompile(`^[A-Za-z_][\w./-]*=([^=]|$)`)
	bareFlag       = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	scopedPackage  = regexp.MustCompile(`^(@?[\w.-]+(?:/[\w.-]+)+)@[^/]*$`)
	pythonName     = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*(?:\[.*?\])?)\s*(?:[<>=!~@(][^;]*)?(;.*)?$`)
)

// isObject reports whether a document is a Kubernetes object. Those of kubeadm and kind have no metadata.
func isObject(n *Node) bool {
	return textAt(n, "kind") != "" && (n.Get("metadata") != nil || n.Get("apiVersion") != nil)
}

// namesObject reports whether a template's document says which Kubernetes object it means.
func namesObject(n *Node) bool { return textAt(n, "kind")+textAt(n, "metadata", "name") != "" }

// profileOf returns the conditions under which Spring uses a document, however their keys are spelled.
func profileOf(n *Node, name string) (profile string) {
	const activate = "spring.config.activate."
	if n.Kind != Map && (name == "spring.profiles." || strings.HasPrefix(name, activate)) {
		return textAt(n)
	} else if n.Kind == Map && (name == "" || strings.HasPrefix(name, "spring.")) {
		for _, member := range n.Members {
			profile += profileOf(member, name+member.Key.Value+".")
		}
	}
	return profile
}

// scalarKey returns what identifies a scalar in a list.
func scalarKey(list, item *Node) string {
	text := textAt(item)
	if list.scalarKey != nil {
		return list.scalarKey(text)
	}
	// With a space it may be a command, as in "GOOS=linux go build".
	variables := list.Key != nil && strings.Contains(strings.ToLower(list.Key.Value), "env")
	if assignment.MatchString(text) && (variables || !strings.ContainsAny(text, " \t\n")) {
		return variableName(text) + "="
	}
	return text
}

// onlyKey reports whether an item names the package, variable or mount that its partner is, and says nothing of
// its version, value or source.
func onlyKey(list, item, partner *Node) bool {
	if list.sourced && mountSource(partner) != item.Value {
		return false
	}
	text, _, _ := strings.Cut(strings.TrimPrefix(item.Value, "@"), ";")
	return list.scalarKey != nil && item.Kind == String && !strings.ContainsAny(text, "<>=~@:")
}

func rooted(directory string) string { return "/" + strings.Trim(directory, "/") }

func variableName(item string) string {
	name, _, _ := strings.Cut(item, "=")
	return strings.TrimSpace(name)
}

// requirement gives a Python requirement without its versions. A pre-commit hook may also ask for an npm or Go package.
func requirement(item string) string {
	match := pythonName.FindStringSubmatch(item)
	if match == nil {
		return scopedPackage.ReplaceAllString(item, "$1")
	}
	return strings.NewReplacer("_", "-", ".", "-", " ", "", "'", `"`).Replace(strings.ToLower(match[1] + match[2]))
}
