package files

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

// This file reads the records that keep.sh writes. docs/changes.md has the format, which later versions must still read.

const recordFormat = 1

// recordEntry is the line about one file.
type recordEntry struct {
	path                       Path
	before, after              string
	head, added, tail, folders int
}

// parseEntries reads as many entries as data has whole, and returns how many there should be and what follows them.
func parseEntries(data []byte) (entries []recordEntry, count int, rest []byte, err error) {
	line, rest, _ := bytes.Cut(data, []byte{0})
	var format int
	_, err = fmt.Sscanf(string(line), "change %d %d", &format, &count)
	switch {
	case format > recordFormat:
		return nil, 0, nil, ErrNewerFormat
	case err != nil || count < 1:
		return nil, 0, nil, ErrChangeDamaged
	}
	for len(entries) < count {
		var whole bool
		line, rest, whole = bytes.Cut(rest, []byte{0})
		var e recordEntry
		_, err := fmt.Sscanf(string(line), "%s %s %d %d %d %d", &e.before, &e.after, &e.head, &e.added, &e.tail, &e.folders)
		fields := strings.SplitN(string(line), " ", 7)
		if !whole || err != nil || len(fields) < 7 || min(e.head, e.added, e.tail, e.folders) < 0 {
			return entries, count, nil, ErrChangeDamaged
		}
		e.path = Path(fields[6])
		entries = append(entries, e)
	}
	return entries, count, rest, nil
}

// decodeRuns reads runs of base64 that may each be padded. With an error it returns what came before.
func decodeRuns(encoded string) (data []byte, err error) {
	for encoded != "" && err == nil {
		end := len(encoded)
		if padding := strings.IndexByte(encoded, '='); padding >= 0 {
			end = min(padding/4*4+4, end)
		}
		data, err = base64.StdEncoding.AppendDecode(data, []byte(encoded[:end]))
		encoded = encoded[end:]
	}
	return data, err
}

// recordPaths reads what it can of the start of a record.
func recordPaths(encoded string) (paths []Path, count int) {
	data, _ := decodeRuns(encoded)
	entries, count, _, _ := parseEntries(data)
	for _, entry := range entries {
		paths = append(paths, entry.path)
	}
	return paths, count
}

func parseRecord(encoded string) ([]Revision, error) {
	data, err := decodeRuns(encoded)
	if err != nil {
		return nil, ErrChangeDamaged
	}
	entries, _, data, err := parseEntries(data)
	if err != nil {
		return nil, err
	}
	take := func(n int) (taken []byte) {
		n = min(n, len(data)) // a short copy fails its hash
		taken, data = data[:n], data[n:]
		return taken
	}
	added := make([][]byte, len(entries))
	for i, entry := range entries {
		added[i] = take(entry.added)
	}
	revisions := make([]Revision, len(entries))
	for i, entry := range entries {
		before, ok := parseState(entry.path, entry.before, take)
		old := before.Content
		if !ok || entry.head > len(old) || entry.tail > len(old) {
			return nil, ErrChangeDamaged
		}
		after, ok := parseState(entry.path, entry.after, func(int) []byte {
			return slices.Concat(old[:entry.head], added[i], old[len(old)-entry.tail:])
		})
		if !ok {
			return nil, ErrChangeDamaged
		}
		revisions[i] = Revision{Before: before, After: after, folders: entry.folders}
	}
	return revisions, nil
}

// parseState reads "absent" or "KIND:MODE:SIZE:SHA256", and checks the content against it.
func parseState(path Path, state string, content func(size int) []byte) (file File, ok bool) {
	fields := strings.Split(state, ":")
	if len(fields) != 4 {
		return File{Path: path}, state == absent
	}
	mode, modeErr := strconv.ParseUint(fields[1], 8, 12)
	size, sizeErr := strconv.ParseUint(fields[2], 10, 31)
	file = File{Path: path, Exists: true, Link: fields[0] == "link", Mode: int(mode), Content: content(int(size))}
	return file, modeErr == nil && sizeErr == nil && guest.Hash(file.Content) == fields[3]
}
