package imitation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The made-up credentials that a cloud's imitation accepts.
const (
	CloudKey        = "made-up-api-key-4711"
	CloudToken      = "made-up-access-token-4712"
	AWSKeyID        = "AKIDMADEUP"
	AWSSecret       = "made-up-aws-secret-4713"
	AWSSessionToken = "made-up-aws-session-4714"
)

var (
	googleRoute = regexp.MustCompile(`^(/v1beta/models/[^/]+|/v1(/projects/[^/]+/locations/[^/]+)?/(publishers/google/models|endpoints)/[^/]+):streamGenerateContent\?alt=sse$`)
	vertexRoute = regexp.MustCompile(`^/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/[^/]+:streamRawPredict$`)
	awsRoute    = regexp.MustCompile(`^/model/[^/:]+/(invoke-with-response-stream|converse-stream|converse)$`)
	azureRoute  = regexp.MustCompile(`^/openai/v1/(responses|chat/completions)$|^/openai/(responses|deployments/[^/]+/chat/completions)\?api-version=20|^/anthropic/v1/messages$`)
)

// StartCloud is [Start] for the routes of the Gemini API, Vertex AI, Bedrock and Azure. It checks credentials,
// and adds "Host" to the header of each request that it records.
func StartCloud(t testing.TB, answer func(Request) Reply) *Server {
	return serve(t, func(s *Server, w http.ResponseWriter, r *http.Request, body []byte) {
		f, err := formatOf(r, body)
		if err != nil {
			refuse(w, http.StatusNotFound, err)
			return
		}
		if err := f.authorize(r, body); err != nil {
			refuse(w, http.StatusForbidden, err)
			return
		}
		plain, invalid := f.translate(body)
		req, err := parse(&http.Request{URL: &url.URL{Path: f.like}, Header: r.Header.Clone()}, plain)
		req.URL, req.Body = r.URL.String(), string(body)
		req.Header.Set("Host", r.Host)
		s.record(&req)
		if err := cmp.Or(invalid, err); err != nil {
			refuse(w, http.StatusBadRequest, err)
			return
		}
		if reply := answer(req); !reply.begin(w) {
			reply.stream(w, r, f.events(reply))
		}
	})
}

func refuse(w http.ResponseWriter, status int, err error) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"message": err.Error()})
}

// A cloudFormat is read by checking a body and translating it into the format of the route like.
type cloudFormat struct {
	like      string
	authorize func(r *http.Request, body []byte) error
	translate func(body []byte) ([]byte, error)
	events    func(Reply) []string
}

func formatOf(r *http.Request, body []byte) (cloudFormat, error) {
	f := cloudFormat{like: "/messages", authorize: keyIn("X-Goog-Api-Key")}
	f.events = func(reply Reply) []string {
		events, _ := Events(f.like, reply)
		return events
	}
	switch route := r.URL.RequestURI(); {
	case googleRoute.MatchString(route):
		f.events = geminiEvents
		f.translate = func(body []byte) ([]byte, error) { return fromGemini(body, !strings.Contains(route, "gemini-2.")) }
	case vertexRoute.MatchString(route):
		f.authorize, f.translate = keyIn(""), claudeOn("vertex-2023-10-16", "model")
	case awsRoute.MatchString(route) && strings.Contains(route, "/invoke"):
		f.authorize, f.translate, f.events = authorizeAWS, claudeOn("bedrock-2023-05-31", "model", "stream"), invokeEvents
	case awsRoute.MatchString(route):
		f.authorize, f.translate, f.events = authorizeAWS, fromConverse, converseEvents
	case azureRoute.MatchString(route) && bytes.Contains(body, []byte(`"model":`)):
		f.like, f.authorize, f.translate = r.URL.Path, keyIn("Api-Key"), func(body []byte) ([]byte, error) { return body, nil }
		if strings.HasPrefix(route, "/anthropic") {
			f.authorize = keyIn("X-Api-Key")
		}
	default:
		return f, fmt.Errorf("no route %s", route)
	}
	return f, nil
}

// keyIn accepts the key in that header, or else a bearer token.
func keyIn(header string) func(*http.Request, []byte) error {
	return func(r *http.Request, _ []byte) error {
		if (r.Header.Get(header) == CloudKey) == (r.Header.Get("Authorization") == "Bearer "+CloudToken) {
			return errors.New("want one valid credential")
		}
		return nil
	}
}

func claudeOn(version string, forbidden ...string) func([]byte) ([]byte, error) {
	return func(body []byte) ([]byte, error) {
		req := Request{Body: string(body)}
		for _, field := range forbidden {
			if req.Field(field) != "" {
				return body, fmt.Errorf("%s: Extra inputs are not permitted", field)
			}
		}
		if req.Field("anthropic_version") != `"`+version+`"` {
			return body, errors.New("anthropic_version: Field required")
		}
		return body, nil
	}
}

// strictly decodes a body that may have no field which out lacks.
func strictly(body []byte, out any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(out)
}

func textOf(text string) object { return object{"type": "text", "text": text} }

func fileOf(mediaType string, data []byte) object {
	kind := "image"
	if mediaType == "application/pdf" {
		kind = "document"
	}
	return object{"type": kind, "source": object{"type": "base64", "media_type": mediaType, "data": data}}
}

// HideCloudCredentials keeps the clouds' libraries from this machine's variables, files, programs and metadata
// servers until the test ends. Google's metadata server becomes one on loopback that has nothing.
func HideCloudCredentials(t testing.TB) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "GOOGLE_", "GCE_", "GCLOUD_", "CLOUDSDK_", "IDENTITY_", "MSI_", "IMDS_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "") // So that it is put back.
				_ = os.Unsetenv(name)
			}
		}
	}
	empty, nothing := t.TempDir(), httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nothing.Close)
	for name, value := range map[string]string{
		"HOME": empty, "USERPROFILE": empty, "APPDATA": empty, "PATH": empty,
		// AWS's library finds the home directory when the program starts.
		"AWS_CONFIG_FILE": empty + "/config", "AWS_SHARED_CREDENTIALS_FILE": empty + "/credentials",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": nothing.URL, "AWS_ENDPOINT_URL": nothing.URL,
		"GCE_METADATA_HOST":       strings.TrimPrefix(nothing.URL, "http://"),
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
	} {
		t.Setenv(name, value)
	}
}
