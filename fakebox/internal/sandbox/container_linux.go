package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The Dockerfile makes the mark, and names the users.
const (
	// imageMark is a file and not a variable, so that no setting can claim to be the image.
	imageMark   = "/etc/fakebox-image"
	firstUserID = 20000
	userCount   = 2000
)

// users lends each machine of the Container kind a user of its own.
type users struct {
	mark *os.File // locked, since a second fakebox would lend the same users

	mu   sync.Mutex
	next int
	lent map[int]bool
}

// prepareContainer refuses unless the container of fakebox's own image is there to be the wall.
func (h *host) prepareContainer() (err error) {
	var mark unix.Stat_t
	if unix.Lstat(imageMark, &mark) != nil || mark.Uid != 0 {
		return errors.New("it confines commands only inside fakebox's own image (docker build --target fakebox .)")
	}
	if os.Geteuid() != 0 {
		return errors.New("fakebox must be the container's root, to give each box a user of its own")
	}
	if closed := firstClosedAncestor(h.dir.path); closed != "" {
		return fmt.Errorf("the boxes' users cannot enter %s, which holds their disks", closed)
	}
	h.users = &users{lent: map[int]bool{}}
	if h.users.mark, err = os.Open(imageMark); err != nil {
		return err
	}
	if err := unix.Flock(int(h.users.mark.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return fmt.Errorf("another fakebox is using this container's users: %w", err)
	}
	h.gaps = []string{
		"only the container confines guests, each as a user of its own: they can use whatever it holds or mounts that is open to all",
		"guests share the container's process list with its command lines, its network, host name and boot id",
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/run/lock", "/dev/shm"} {
		if !closeShared(dir) {
			h.gaps = append(h.gaps, "guests share "+dir)
		}
	}
	return os.Chmod(h.dir.path, 0o711)
}

// closeShared keeps guests from leaving files in a directory where other guests could read them.
// It leaves a mounted directory open, as that may be the host's.
func closeShared(dir string) (closed bool) {
	var root, shared unix.Stat_t
	if unix.Stat(dir, &shared) != nil || shared.Mode&0o002 == 0 {
		return true
	}
	return unix.Stat("/", &root) == nil && root.Dev == shared.Dev && os.Chmod(dir, 0o755) == nil
}

// lend goes round the ids, so that one is used again as late as possible.
func (u *users) lend() (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for range userCount {
		id := firstUserID + u.next
		if u.next = (u.next + 1) % userCount; !u.lent[id] {
			u.lent[id] = true
			return id, nil
		}
	}
	return 0, fmt.Errorf("all %d users for boxes are taken", userCount)
}

// takeBack ends what the user still runs, in case its agent died first. An id that it cannot clear stays lent.
func (u *users) takeBack(id int) error {
	bash, _ := findProgram("bash")
	ctx, cancel := context.WithTimeout(context.Background(), haltTimeout)
	defer cancel()
	// To its own user, process -1 is every process of that user. There may be none.
	kill := exec.CommandContext(ctx, bash, "-c", "kill -KILL -1; :")
	kill.Env, kill.Dir = []string{}, "/"
	kill.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}}
	if err := kill.Run(); err != nil {
		return fmt.Errorf("end the processes of user %d: %w", id, err)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.lent, id)
	return nil
}

func (u *users) close() {
	if u != nil {
		u.mark.Close()
	}
}

// userName is what the guest's environment calls its user.
func (s bootSpec) userName() string {
	if s.Kind == Container {
		return "box" + strconv.Itoa(s.Owner)
	}
	return "user"
}
