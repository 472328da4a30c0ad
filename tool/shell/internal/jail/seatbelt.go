package jail

import (
	"fmt"
	"os/exec"
	"strings"
)

// Seatbelt confines a program with macOS's sandbox-exec.
type Seatbelt struct{}

// seatbeltBase refuses all but what any program needs. Of the rules that match, the last decides.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (subpath "/dev/fd") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger") (global-name "com.apple.bsd.dirhelper"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const seatbeltNetwork = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// Gaps implements [Jail].
func (Seatbelt) Gaps(network bool) []string {
	gaps := []string{"a child that starts its own session, which outlives the command"}
	if !network {
		gaps = append(gaps, "the network of this machine's loopback")
	}
	return gaps
}

// Confines implements [Jail].
func (Seatbelt) Confines() (files, network bool) { return true, false }

// Run implements [Jail].
func (Seatbelt) Run(cmd *exec.Cmd, plan *Plan) error {
	prepend(cmd, seatbeltArgs(plan)...)
	cmd.Dir = plan.Dir
	return RunWatched(cmd)
}

// seatbeltArgs passes paths as parameters, so that none is read as a part of the profile.
func seatbeltArgs(plan *Plan) []string {
	args := []string{"/usr/bin/sandbox-exec"}
	var profile strings.Builder
	if profile.WriteString(seatbeltBase); plan.Network {
		profile.WriteString(seatbeltNetwork)
	}
	for i, r := range plan.changes() {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, r.path))
		fmt.Fprintf(&profile, map[Access]string{
			Hidden: "(deny file-read-data file-read-xattr file-write* network-bind network-outbound %[1]s)\n",
			Read:   "(allow file-read* file-read-data file-read-xattr file-map-executable %[1]s)\n(deny file-write* %[1]s)\n",
			Write:  "(allow file-read* file-read-data file-read-xattr file-map-executable file-write* network-bind network-outbound %[1]s)\n",
		}[r.access], fmt.Sprintf(`(subpath (param "P%d"))`, i))
	}
	return append(args, "-p", profile.String())
}
