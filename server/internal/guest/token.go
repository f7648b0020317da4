package guest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

// NewToken returns 32 random hex digits.
func NewToken() string {
	var token [16]byte
	_, _ = rand.Read(token[:]) // documented never to fail
	return hex.EncodeToString(token[:])
}

// Hash returns data's SHA-256 as sha256sum prints it.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
