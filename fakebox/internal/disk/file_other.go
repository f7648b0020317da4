//go:build !linux

package disk

import (
	"io"
	"io/fs"
	"os"
)

const readFlags = os.O_RDONLY

func versionOf(info fs.FileInfo) version { return version{changed: info.ModTime().UnixNano()} }

func copySparse(to, from *os.File, size int64) error {
	_, err := io.CopyN(to, from, size)
	return err
}
