# shellcheck shell=bash
# How a script is run: by a new bash that has been given the login shell's state, as the bare API would run it.

# prepare_shell NAME=VALUE...: sets user_shell to a command that reads the state from descriptor 7 and the script from
# descriptor 8, and exports these on top. Its command line has no word for "pkill -f" to match but bash.
# shellcheck disable=SC2016,SC2034 # the new bash expands them; the caller reads user_shell
prepare_shell() {
  user_shell=(bash --norc -c '$BOX_MCP_RUN "$BOX_MCP_CODE"')
  export BOX_MCP_RUN=eval BOX_MCP_CODE='read -r -N 1000000 -u 8 BASH_EXECUTION_STRING; unset BOX_MCP_RUN BOX_MCP_CODE LC_ALL OLDPWD; '
  BOX_MCP_CODE+='BASH_EXECUTION_STRING=${BASH_EXECUTION_STRING%?}; exec 8<&-; { . /dev/fd/7; command exec 7<&-; '
  BOX_MCP_CODE+="builtin export $* PAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat MANPAGER=cat GH_PAGER=cat AWS_PAGER=cat EDITOR=false VISUAL=false "
  BOX_MCP_CODE+='GIT_EDITOR=true DEBIAN_FRONTEND=noninteractive PYTHONUNBUFFERED=1 || :; } 2>/dev/null; builtin eval -- "$BASH_EXECUTION_STRING"'
}

prepare_plain_shell() {
  prepare_shell GIT_TERMINAL_PROMPT=0 GH_PROMPT_DISABLED=1 PIP_NO_INPUT=1
}
