package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
)

var (
	systemDirs   = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
	guestDevices = []string{"null", "zero", "full", "random", "urandom", "tty"}
	// sharedEtc is what installed programs need of the host's /etc. The rest may be private.
	sharedEtc = []string{
		"alternatives", "ca-certificates", "crypto-policies", "fonts", "java*", "ld.so.*", "magic", "mime.types",
		"os-release", "perl", "pki/ca-trust", "pki/tls/cert*", "protocols", "python3*", "services",
		"ssl/cert*", "ssl/openssl.cnf", "terminfo",
	}
)

func askForNamespaces(attr *syscall.SysProcAttr, spec bootSpec) {
	attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC
	if !spec.HostNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if spec.Owner >= 0 {
		return
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: guestID, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: guestID, HostID: os.Getegid(), Size: 1}}
	// The agent is not root in there, so it would lose these at exec.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SETPCAP}
}

// enterRoot builds the guest's file system and moves the agent into it.
func enterRoot(spec bootSpec) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	bootID := uuid.NewString()
	hostname := "box-" + bootID[:8]
	r := &rootBuilder{dir: filepath.Join(spec.Dir, "root")}
	r.mount("tmpfs", "/", "mode=755")
	for _, dir := range systemDirs {
		r.share(dir)
	}
	r.addEtc(hostname, spec.HostNetwork)
	r.addDevices()
	r.mount("proc", "/proc", "")
	r.write("/run/boot_id", bootID+"\n")
	r.bind(r.dir+"/run/boot_id", "/proc/sys/kernel/random/boot_id", true)
	r.bind(filepath.Join(spec.Dir, "tmp"), APITmp, false)
	r.link(APITmp, "/var/tmp")
	if spec.DiskBytes > 0 {
		r.mount("tmpfs", APIHome, fmt.Sprintf("size=%d,mode=750,uid=%d,gid=%[2]d", spec.DiskBytes, guestID))
	} else {
		r.bind(filepath.Join(spec.Dir, "home"), APIHome, false)
	}
	r.step("make / read-only", func() error { return remountReadOnly(r.dir) })
	r.step("set the host name", func() error { return unix.Sethostname([]byte(hostname)) })
	if !spec.HostNetwork {
		r.step("bring loopback up", raiseLoopback)
	}
	// pivot_root is refused in containers that do allow the rest.
	r.step("chroot", func() error { return errors.Join(unix.Chroot(r.dir), unix.Chdir("/")) })
	return r.err
}

// rootBuilder fills a new root, and does nothing more after its first failure.
type rootBuilder struct {
	dir string
	err error
}

func (r *rootBuilder) step(what string, do func() error) {
	if r.err != nil {
		return
	}
	if err := do(); err != nil {
		r.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (r *rootBuilder) mkdir(path string) {
	r.step("make "+path, func() error { return os.MkdirAll(r.dir+path, 0o755) })
}

func (r *rootBuilder) write(path, text string) {
	r.mkdir(filepath.Dir(path))
	r.step("write "+path, func() error { return os.WriteFile(r.dir+path, []byte(text), 0o644) })
}

func (r *rootBuilder) link(target, path string) {
	r.mkdir(filepath.Dir(path))
	r.step("link "+path, func() error { return os.Symlink(target, r.dir+path) })
}

func (r *rootBuilder) mount(kind, path, options string) {
	r.mkdir(path)
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	switch kind {
	case "proc":
		flags |= unix.MS_NOEXEC
	case "devpts":
		flags = unix.MS_NOSUID | unix.MS_NOEXEC
	}
	r.step("mount "+path, func() error { return unix.Mount(kind, r.dir+path, kind, flags, options) })
}

func (r *rootBuilder) bind(source, path string, readOnly bool) {
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		r.mkdir(path)
	} else if _, err := os.Stat(r.dir + path); err != nil {
		r.write(path, "")
	}
	r.step("bind "+path, func() error { return unix.Mount(source, r.dir+path, "", unix.MS_BIND|unix.MS_REC, "") })
	if readOnly {
		r.step("make "+path+" read-only", func() error {
			return unix.MountSetattr(unix.AT_FDCWD, r.dir+path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		})
	}
}

// share shows the guest a host path, read-only, if the host has it.
func (r *rootBuilder) share(path string) {
	if target, err := os.Readlink(path); err == nil {
		r.link(target, path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		r.bind(path, path, true)
	}
}

func (r *rootBuilder) addEtc(hostname string, hostNetwork bool) {
	for _, pattern := range sharedEtc {
		paths, _ := filepath.Glob("/etc/" + pattern)
		for _, path := range paths {
			r.share(path)
		}
	}
	r.write("/etc/passwd", fmt.Sprintf("root:x:0:0::/root:/bin/bash\nuser:x:%d:%[1]d::%s:/bin/bash\nnobody:x:%d:%[3]d::/:/bin/false\n", guestID, APIHome, nobodyID))
	r.write("/etc/group", fmt.Sprintf("root:x:0:\nuser:x:%d:\nnogroup:x:%d:\n", guestID, nobodyID))
	r.write("/etc/hostname", hostname+"\n")
	r.write("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 "+hostname+"\n")
	r.write("/etc/nsswitch.conf", "hosts: files dns\n")
	r.write("/etc/machine-id", strings.ReplaceAll(uuid.NewString(), "-", "")+"\n")
	r.link("/proc/self/mounts", "/etc/mtab")
	if resolvers, err := os.ReadFile("/etc/resolv.conf"); err == nil && hostNetwork {
		r.write("/etc/resolv.conf", string(resolvers))
	}
}

func (r *rootBuilder) addDevices() {
	for _, name := range guestDevices {
		r.bind("/dev/"+name, "/dev/"+name, false)
	}
	r.link("/proc/self/fd", "/dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		r.link(fmt.Sprint("/proc/self/fd/", fd), "/dev/"+name)
	}
	r.mount("tmpfs", "/dev/shm", "mode=1777,size=64m")
	r.mount("devpts", "/dev/pts", "newinstance,ptmxmode=0666")
	r.link("pts/ptmx", "/dev/ptmx")
}

func remountReadOnly(dir string) error {
	return unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo)
}
