package document

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

// This file finds the keys of Compose's items, which have a short and a long syntax.

var (
	ownColon    = regexp.MustCompile(`\$\{[^}]*\}|\b[A-Za-z]:\\`)
	slashDrive  = regexp.MustCompile(`^[A-Za-z]:/[^:]*:/`)
	permissions = regexp.MustCompile(`^(ro|[rwm]{1,3})$`)
)

// colonParts splits the short syntax, in which a variable or a Windows drive may have a colon of its own.
func colonParts(item string) []string {
	if slashDrive.MatchString(item) {
		item = strings.Replace(item, ":", ";", 1)
	}
	return strings.Split(ownColon.ReplaceAllStringFunc(item, strings.NewReplacer(":", ";").Replace), ":")
}

// shortForm writes, of an item in the long syntax, as much of the short one as its key needs.
func shortForm(item *Node) string {
	short := cmp.Or(textAt(item, "target"), textAt(item, "source"))
	if protocol := textAt(item, "protocol"); protocol != "" {
		short += "/" + protocol
	}
	if published := textAt(item, "published"); published != "" {
		short = published + ":" + short
		if address := textAt(item, "host_ip"); address != "" {
			short = address + ":" + short
		}
	}
	return short
}

// shortKey returns the scalarKey that an item in the long syntax would have in the short one, or "".
func shortKey(list, item *Node) string {
	short := shortForm(item)
	if list.scalarKey == nil || short == "" {
		return ""
	}
	return list.scalarKey(short)
}

func mountSource(item *Node) string {
	return cmp.Or(textAt(item, "source"), colonParts(textAt(item))[0])
}

func mountTarget(item string) string {
	parts := colonParts(item)
	if len(parts) == 1 || permissions.MatchString(parts[1]) {
		return path.Clean(parts[0])
	}
	return path.Clean(parts[1])
}

func tmpfsTarget(item string) string { return path.Clean(colonParts(item)[0]) }

func secretFile(name string) string { return fileUnder("/run/secrets", name) }

func configFile(name string) string { return fileUnder("/", name) }

func fileUnder(directory, name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return path.Join(directory, name)
}

// binding returns the address of the host, which is empty for all of them, and the port that an item takes there.
// Where the host may choose the port, fixed is false and port has the container's port too.
func binding(item string) (address, port string, fixed bool) {
	parts := colonParts(item)
	target, protocol, _ := strings.Cut(parts[len(parts)-1], "/")
	if len(parts) > 1 {
		address, port = strings.Trim(strings.Join(parts[:len(parts)-2], ":"), "[]"), parts[len(parts)-2]
	}
	if address == "0.0.0.0" {
		address = ""
	}
	if fixed = port != "" && port != "0" && (!portRange.MatchString(port) || portRange.MatchString(target)); !fixed {
		port += ":" + target
	}
	return address, port + "/" + cmp.Or(protocol, "tcp"), fixed
}

var portRange = regexp.MustCompile(`^\d+-\d+$`)

func hostPort(item string) string {
	address, port, _ := binding(item)
	return address + " " + port
}

// hostName gives the name in an item of extra_hosts. It may have one address of each family.
func hostName(item string) string {
	parts := colonParts(strings.Replace(item, "=", ":", 1))
	if len(parts) > 2 {
		return parts[0] + " IPv6"
	}
	return parts[0]
}
