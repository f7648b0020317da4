package files

import (
	"errors"
	"regexp"
	"strings"
)

// globToRegex translates a glob into the POSIX expression that find matches against "./path".
// As in .gitignore, a glob with no slash matches a name at any depth.
func globToRegex(glob string) (string, error) {
	if glob == "" {
		return "", nil
	}
	if strings.HasPrefix(glob, "!") || strings.ContainsRune(glob, 0) {
		return "", errors.New(`a glob cannot be negated or contain NUL. Name what to include, such as "*.{go,md}"`)
	}
	var regex strings.Builder
	regex.WriteString(`\./`)
	if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
		regex.WriteString(`(.*/)?`)
	}
	rest, braces := strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), 0
	for rest != "" {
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
		case rest[0] == ',' && braces > 0:
			piece = "|"
		case rest[0] == '}' && braces > 0:
			piece = ")"
			braces--
		case rest[0] == '\\' && len(rest) > 1:
			piece, size = regexp.QuoteMeta(rest[1:2]), 2
		case rest[0] == '[':
			class, _, closed := strings.Cut(rest[1:], "]")
			if !closed || strings.Trim(class, "!^") == "" {
				return "", errors.New(`the glob has a "[" with no set and "]" after it. Write "\[" for the character itself`)
			}
			size = len(class) + 2
			if class[0] == '!' || class[0] == '^' {
				class = "^/" + class[1:]
			}
			piece = "[" + class + "]"
		}
		regex.WriteString(piece)
		rest = rest[size:]
	}
	if _, err := regexp.CompilePOSIX(regex.String()); err != nil {
		return "", errors.New(`the glob has an unclosed "{" or a bad "[…]" set. An example that works is "src/**/*.{ts,tsx}"`)
	}
	return regex.String(), nil
}
