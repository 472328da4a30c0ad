// Kubernetes keeps an application's namespace, deployment, service and ingress in k8s/. It needs no
// model, and leaves alone whatever else you add to those files.
//
//	go run ./examples/kubernetes --app-name shop --port 8080 [--check]
package main

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/workflow/cli"
)

const namespace = `apiVersion: v1
kind: Namespace
metadata:
  name: {{ app }}
`

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ app }}
  namespace: {{ app }}
spec:
  selector:
    matchLabels:
      app: {{ app }}
  template:
    metadata:
      labels:
        app: {{ app }}
    spec:
      containers:
        - name: {{ app }}
          image: {{ image }}
          ports:
            - name: http
              containerPort: {{ port }}
`

const service = `apiVersion: v1
kind: Service
metadata:
  name: {{ app }}
  namespace: {{ app }}
spec:
  selector:
    app: {{ app }}
  ports:
    - name: http
      port: {{ port }}
      targetPort: http
`

const ingress = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ app }}
  namespace: {{ app }}
spec:
  rules:
    - host: {{ host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ app }}
                port:
                  name: http
`

var serviceName = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)

type input struct {
	App, Image, Host string
	Port             uint16
	Check            bool
}

func main() { cli.Main(program()) }

func program() *cli.Program {
	return cli.New(&cli.Flow[input, *configure.Report]{
		Name:  "kubernetes",
		Short: "Keep an application's Kubernetes manifests in k8s/.",
		Model: cli.Unused,
		NoRun: true, // nothing is paid for, and running it again is the resume
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.StringVar(&in.App, "app-name", "", "the `NAME` of the application and its namespace")
			flags.Uint16Var(&in.Port, "port", 0, "the `PORT` that it listens on")
			flags.StringVar(&in.Image, "image", "", "its `IMAGE` (default NAME:latest)")
			flags.StringVar(&in.Host, "host", "", "the `HOST` of the ingress (default NAME.example.com)")
			flags.BoolVar(&in.Check, "check", false, "write nothing, and exit 3 if a manifest is missing or has drifted")
		},
		Input: func(_ *cli.Env, _ []string, in *input) error {
			if !serviceName.MatchString(in.App) {
				return errors.New("--app-name needs up to 63 lower-case letters, digits and inner hyphens, and a letter first")
			}
			if in.Port == 0 {
				return errors.New("--port needs a number from 1 to 65535")
			}
			return nil
		},
		Run: run,
	})
}

func run(ctx context.Context, env *cli.Env, in input) (*configure.Report, error) {
	configurer := &configure.Configurer{Spec: configure.Spec{
		Vars: map[string]any{
			"app": in.App, "port": in.Port,
			"image": cmp.Or(in.Image, in.App+":latest"), "host": cmp.Or(in.Host, in.App+".example.com"),
		},
		Files: []configure.File{
			{Path: "k8s/namespace.yaml", Template: namespace},
			{Path: "k8s/deployment.yaml", Template: deployment},
			{Path: "k8s/service.yaml", Template: service},
			{Path: "k8s/ingress.yaml", Template: ingress},
		},
	}}
	switch {
	case in.Check:
		return configurer.Check(ctx, env.Workspace)
	case env.Workspace.Cloned(): // a clone is deleted, so only its patch is of use
		return configurer.Propose(ctx, env.Workspace)
	}
	return configurer.Ensure(ctx, env.Workspace)
}
