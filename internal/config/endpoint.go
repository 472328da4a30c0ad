package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/tenon-go/tenon/internal/baseurl"
)

// An endpoint is the base URL and the key that one source gives a provider. Either may be nil.
type endpoint struct {
	source   rank
	url, key *node
}

// endpoints returns those of the environment, the env file and the TOML file, in that order.
func (c *Config) endpoints(name string) []endpoint {
	v, t := vendorOf(name), c.tableOf(name)
	return []endpoint{
		{fromEnvironment, c.env.at(fromEnvironment, v.url...), c.env.at(fromEnvironment, v.key...)},
		{fromEnvFile, c.env.at(fromEnvFile, v.url...), c.env.at(fromEnvFile, v.key...)},
		{fromFile, t.get("base_url"), t.get("api_key")},
	}
}

// withCredentials gives a merged table the key that belongs with its base URL. Precedence alone would
// mix sources, and send the OPENAI_API_KEY of the shell to the gateway of the file. So a key that
// stands beside a gateway's URL goes only there, and goes there before any other. The file's headers
// are credentials too.
func (c *Config) withCredentials(name string, t table) (merged table, note string) {
	v := vendorOf(name)
	address := c.env.peek(t.get("base_url"))
	// A provider that was only inferred from --base-url gets no key that was not paired with that host.
	inferred := c.Agents.DefaultProvider == "" && c.sources.BaseURL != "" && !v.owns(address)
	var paired, unpaired, withheld *node
	for _, e := range c.endpoints(name) {
		beside := c.env.peek(e.url)
		bound := e.url != nil && e.url.value != "" && !v.owns(beside) && (inferred || !isLoopback(beside))
		switch {
		case bound && beside != "" && origin(beside) == origin(address):
			paired = cmp.Or(paired, e.key)
		case bound || inferred:
			if c.env.peek(e.key) != "" {
				withheld = cmp.Or(withheld, e.key)
			}
			if e.source == fromFile {
				t = t.without("headers")
			}
		default:
			unpaired = cmp.Or(unpaired, e.key)
		}
	}
	if paired == nil && unpaired == nil && withheld != nil {
		note = fmt.Sprintf("; %s is not sent, since it was not set for this base URL", withheld.where)
	}
	return t.without("api_key").with("api_key", paired, unpaired), note
}

// owns reports whether an address is the vendor's own service, or one of its regions.
func (v vendor) owns(address string) bool {
	return v.host != "" && strings.HasSuffix("."+parseAddress(address).Hostname(), "."+v.host)
}

func isLoopback(address string) bool {
	host := parseAddress(address).Hostname()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func origin(address string) string {
	parsed := parseAddress(address)
	return parsed.Scheme + "://" + parsed.Host
}

// parseAddress reads an address as the providers do. It returns an empty URL for what is none.
func parseAddress(address string) *url.URL {
	parsed, err := baseurl.Parse(address)
	if err != nil {
		return &url.URL{}
	}
	return parsed
}
