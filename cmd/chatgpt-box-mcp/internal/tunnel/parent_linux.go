package tunnel

import "syscall"

// endWithParent keeps a tunnel from outliving a server that was killed, and from taking the next one's calls.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }
