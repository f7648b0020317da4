//go:build unix && !linux

package tunnel

import "syscall"

// endWithParent has no means here. The tunnel of a server that was killed ends at the next line that it logs.
func endWithParent(*syscall.SysProcAttr) {}
