package guest

import "strings"

// lowerCaseNames expands to the names of all variables that start with a small letter, as ours do.
const lowerCaseNames = `"${!a@}" "${!b@}" "${!c@}" "${!d@}" "${!e@}" "${!f@}" "${!g@}" "${!h@}" "${!i@}" "${!j@}" "${!k@}" "${!l@}" "${!m@}" ` +
	`"${!n@}" "${!o@}" "${!p@}" "${!q@}" "${!r@}" "${!s@}" "${!t@}" "${!u@}" "${!v@}" "${!w@}" "${!x@}" "${!y@}" "${!z@}"`

// KeepUserShell goes before a [Command] that runs the user's own code. It offers the login shell's variables, aliases,
// functions and options on descriptor 7, as source for another bash. A pipe holds them, since they may be secret.
func KeepUserShell() string {
	const ownedByBash = "_|BASH|BASHOPTS|BASHPID|BASH_ALIASES|BASH_ARG[CV]*|BASH_CMDS|BASH_COMMAND|BASH_EXECUTION_STRING|BASH_LINENO|" +
		"BASH_MONOSECONDS|BASH_REMATCH|BASH_SOURCE|BASH_SUBSHELL|BASH_VERSI*|BOX_MCP_NAME|DIRSTACK|EPOCHREALTIME|EPOCHSECONDS|EUID|" +
		"FUNCNAME|GROUPS|HISTCMD|LINENO|OLDPWD|PIPESTATUS|PPID|PWD|RANDOM|SECONDS|SHELLOPTS|SRANDOM|UID"
	// A function's body may hold a pattern that only extglob can parse.
	return `\command exec 7< <({ for BOX_MCP_NAME in "${!_@}" ` + strings.ToUpper(lowerCaseNames) + " " + lowerCaseNames + `; do ` +
		`case $BOX_MCP_NAME in (` + ownedByBash + `) ;; (*) \builtin declare -p "$BOX_MCP_NAME" ;; esac; done; ` +
		`\builtin alias -p; \builtin echo shopt -s extglob; \builtin declare -f; ` +
		`\builtin echo "builtin shopt -u extglob; builtin shopt -s ${BASHOPTS//:/ }; builtin shopt -so ${SHELLOPTS//:/ }"; } 2>/dev/null); `
}
