package files

import (
	"errors"
	"regexp"
	"strings"
)

// globToRegex translates a glob into the POSIX expression that find matches against "./path".
//
// It reads a glob as widely as a model may have meant it: at any depth unless it starts with "./" or "/", with all
// that is under a matching folder, and with commas between alternatives even outside braces.
func globToRegex(glob string) (string, error) {
	if glob == "" {
		return "", nil
	}
	if strings.HasPrefix(glob, "!") || strings.ContainsRune(glob, 0) {
		return "", errors.New(`a glob cannot be negated or contain NUL. Name what to include, such as "*.{go,md}"`)
	}
	regex, rest := `\./(.*/)?(`, strings.TrimSuffix(glob, "/")
	if strings.HasPrefix(rest, "./") || strings.HasPrefix(rest, "/") {
		_, rest, _ = strings.Cut(rest, "/")
		regex = `\./(`
	}
	for braces := 0; rest != ""; {
		piece, size := regexp.QuoteMeta(rest[:1]), 1
		switch {
		case strings.HasPrefix(rest, "**/"):
			piece, size = `(.*/)?`, 3
		case strings.HasPrefix(rest, "**"):
			piece, size = `.*`, 2
		case rest[0] == '*':
			piece = `[^/]*`
		case rest[0] == '?':
			piece = `[^/]`
		case rest[0] == '{':
			piece = "("
			braces++
		case rest[0] == ',':
			piece, size = "|", len(rest)-len(strings.TrimLeft(rest[1:], " "))
		case rest[0] == '}' && braces > 0:
			piece = ")"
			braces--
		case rest[0] == '\\' && len(rest) > 1:
			piece, size = regexp.QuoteMeta(rest[1:2]), 2
		case rest[0] == '[':
			piece, size = setToRegex(rest)
		}
		regex, rest = regex+piece, rest[size:]
	}
	regex += `)(/.*)?`
	if _, err := regexp.CompilePOSIX(regex); err != nil {
		return "", errors.New(`the glob has an unclosed "{". An example that works is "src/**/*.{ts,tsx}"`)
	}
	return regex, nil
}

// setToRegex reads the "[…]" that glob starts with both as a set and as it stands, since web frameworks name folders "[id]".
func setToRegex(glob string) (regex string, size int) {
	members, _, closed := strings.Cut(glob[1:], "]")
	if !closed || strings.Trim(members, "!^") == "" {
		return `\[`, 1
	}
	size = len(members) + 2
	literal := regexp.QuoteMeta(glob[:size])
	if members[0] == '!' || members[0] == '^' {
		members = "^/" + members[1:]
	}
	if _, err := regexp.CompilePOSIX("[" + members + "]"); err != nil || strings.Contains(members, "[") {
		return literal, size
	}
	return "([" + members + "]|" + literal + ")", size
}
