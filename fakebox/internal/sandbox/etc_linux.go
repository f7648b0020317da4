package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
)

// sharedEtc is what installed programs need of the host's /etc. The rest may be private, as gitconfig and npmrc often are.
var sharedEtc = []string{
	"alternatives", "ca-certificates", "chromium", "chromium.d", "crypto-policies", "debian_version", "fonts", "inputrc",
	"java*", "ld.so.*", "locale.alias", "lsb-release", "magic", "mime.types", "os-release", "perl", "pki/ca-trust",
	"pki/tls/cert*", "protocols", "python3*", "services", "ssl/cert*", "ssl/openssl.cnf", "terminfo",
}

const systemProfile = `# Read by every login shell, before ~/.profile.

for script in /etc/profile.d/*.sh; do
  if [ -r "$script" ]; then . "$script"; fi
done
unset script
`

func (r *rootBuilder) addEtc(hostname string, hostNetwork bool) {
	for _, pattern := range sharedEtc {
		paths, _ := filepath.Glob("/etc/" + pattern)
		for _, path := range paths {
			r.share(path)
		}
	}
	resolvers := []byte("nameserver 127.0.0.53\n")
	if hostNetwork {
		resolvers, _ = os.ReadFile("/etc/resolv.conf") // with none, the C library asks localhost, as on the host
	}
	for name, text := range map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0:root:/root:/bin/bash\nuser:x:%d:%[1]d:user:%s:/bin/bash\nnobody:x:%d:%[3]d:nobody:/:/bin/false\n",
			guestID, APIHome, nobodyID),
		"group":         fmt.Sprintf("root:x:0:\nuser:x:%d:\nnogroup:x:%d:\n", guestID, nobodyID),
		"hostname":      hostname + "\n",
		"hosts":         "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " + hostname + "\n",
		"host.conf":     "multi on\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"resolv.conf":   string(resolvers),
		"machine-id":    strings.ReplaceAll(uuid.NewString(), "-", "") + "\n",
		"environment":   `PATH="` + systemPath + "\"\n",
		"profile":       systemProfile,
		"shells":        "/bin/sh\n/bin/bash\n/usr/bin/bash\n",
		"timezone":      "Etc/UTC\n",
	} {
		r.write("/etc/"+name, text)
	}
	for name, text := range skeleton() {
		r.write("/etc/skel/"+name, text)
	}
	r.mkdir("/etc/profile.d")
	r.link("/usr/share/zoneinfo/Etc/UTC", "/etc/localtime")
	r.link("/proc/self/mounts", "/etc/mtab")
}
