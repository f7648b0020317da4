package guest

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/hex"

	"golang.org/x/sync/errgroup"
)

//go:embed upload.sh
var uploadScript string

// pieceLength leaves room for a script and a path within the 131,071 bytes that Linux allows one argument.
const pieceLength = 96_000

// Fits reports whether data can travel inside one command.
func Fits(data []byte) bool { return base64.StdEncoding.EncodedLen(len(data)) <= pieceLength }

// Payload returns the word from which a script can receive data. Data that is too long for one command is uploaded
// first, all pieces at once, under token. A failure here has changed nothing of the user's.
func (s Shell) Payload(ctx context.Context, token string, data []byte) (Word, error) {
	encoded := base64.StdEncoding.EncodeToString(data)
	if Fits(data) {
		return Word{encoded}, nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for number := 0; encoded != ""; number++ {
		piece := encoded[:min(pieceLength, len(encoded))]
		encoded = encoded[len(piece):]
		group.Go(func() error {
			_, err := s.Run(ctx, Script{uploadScript}, Args(Name(token), Int(number), Word{piece}))
			return err
		})
	}
	return Word{"@" + token + Hash(data)}, Harmless(group.Wait())
}

// Hash returns data's SHA-256 as sha256sum prints it.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
