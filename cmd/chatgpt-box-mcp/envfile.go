package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const maxEnvFileBytes = 1 << 20

func readEnvFile(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEnvFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxEnvFileBytes {
		return nil, fmt.Errorf("%s is over 1 MiB, so it is not a settings file", path)
	}
	values, err := parseEnvFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

// parseEnvFile reads lines of NAME=value; the last of a name counts. It does not use a dotenv library, because those
// expand a $ in a token and quote the line, key included, in their errors.
func parseEnvFile(data []byte) (map[string]string, error) {
	values := map[string]string{}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decodeText(data))
	for i, line := range strings.Split(text, "\n") {
		if line = trimBlank(line); line == "" || line[0] == '#' {
			continue
		}
		before, value, found := strings.Cut(line, "=")
		words := strings.FieldsFunc(strings.ToUpper(before), isBlank)
		if len(words) == 2 && (words[0] == "EXPORT" || words[0] == "SET") {
			words = words[1:]
		}
		if !found || len(words) != 1 || !isName(strings.TrimPrefix(words[0], "$ENV:")) {
			return nil, fmt.Errorf("line %d is not NAME=value or a # comment", i+1)
		}
		name := strings.TrimPrefix(words[0], "$ENV:")
		if values[name] = cleanValue(value); values[name] == "" {
			delete(values, name)
		}
	}
	return values, nil
}

func isName(text string) bool {
	return text != "" && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") == ""
}

// decodeText also reads UTF-16, which Windows PowerShell writes by default.
func decodeText(data []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}) || (len(data) > 1 && data[0] != 0 && data[1] == 0):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}) || (len(data) > 1 && data[0] == 0):
		order = binary.BigEndian
	default:
		return string(data)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// cleanValue removes spaces, quotes and a comment, all of which `docker run --env-file` leaves in a value.
func cleanValue(raw string) string {
	value := trimBlank(raw)
	opening, size := utf8.DecodeRuneInString(value)
	if closing, quoted := map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’"}[opening]; quoted {
		inside, rest, closed := strings.Cut(value[size:], closing)
		if rest = trimBlank(rest); closed && (rest == "" || rest[0] == '#') {
			return trimBlank(inside)
		}
		return value
	}
	for at, char := range raw {
		if previous, _ := utf8.DecodeLastRuneInString(raw[:at]); char == '#' && isBlank(previous) {
			return trimBlank(raw[:at])
		}
	}
	return value
}

// isBlank includes what editors and web pages add unseen: byte order marks, zero-width spaces and DOS's end of file.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' || r == 0x1a
}

func trimBlank(text string) string { return strings.TrimFunc(text, isBlank) }
