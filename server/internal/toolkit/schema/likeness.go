package schema

import (
	"slices"
	"strings"
)

// How alike two names are, from least to most.
const (
	unlike = iota
	partOfIt
	misspelt
	synonym
	sameLetters
)

// synonyms are the names that other tools give to one thing, a line each, as [letters] spells them.
const synonyms = `cwd workdir workingdir workingdirectory directory dir folder cd chdir root
path file filename filepath dir directory folder dest destination target
command cmd script shell code
content contents text data body filetext
text input stdin value chars keys
oldtext old oldstr oldstring search find before
newtext new newstr newstring replace replacement after
edits changes replacements
patch diff
replaceall all global
pattern query search text
glob include filter
limit max maxresults count
ignorecase caseinsensitive
timeoutseconds waitseconds timeout timeoutms wait yieldtimems
ttlseconds ttl timeout autostop lifetime
requestkey idempotencykey requestid
boxid id box sandboxid
terminal tty pty interactive
until waitfor
target selector element
size type
overwrite replace force`

func likeness(given, known string) int {
	a, b := letters(given), letters(known)
	if a == b {
		return sameLetters
	}
	for line := range strings.Lines(synonyms) {
		if words := strings.Fields(line); slices.Contains(words, a) && slices.Contains(words, b) {
			return synonym
		}
	}
	switch shorter := min(len(a), len(b)); {
	case shorter < 3:
		return unlike
	case typos(a, b) <= 1+shorter/8:
		return misspelt
	case strings.Contains(a, b) || strings.Contains(b, a):
		return partOfIt
	}
	return unlike
}

// letters makes box_id, boxId and box-id one name.
func letters(name string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(name))
}

// typos counts the letters that must be added, dropped, changed or swapped with the next to turn a into b.
func typos(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-2][j-2], cost[i-1][j], cost[i][j-1])
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}
