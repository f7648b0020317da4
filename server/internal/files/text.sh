# shellcheck shell=bash
# Tells how a file is saved, from its start, and gives its text as UTF-8.

# sniff FILE: sets opening, and form to utf16, binary, cr (lines end in CR alone) or plain.
sniff() {
  opening='' form=plain
  # The read succeeds early only at a NUL.
  if IFS= read -r -d '' -n 8000 opening <"$1" && ((${#opening} < 8000)); then form=binary; fi
  if [[ $opening == $'\xff\xfe'* || $opening == $'\xfe\xff'* ]]; then
    form=utf16
  elif [[ $form == plain && $opening != *$'\n'* && $opening == *$'\r'?* ]]; then
    form='cr'
  fi
}

# as_text FILE
as_text() {
  if [[ $form == utf16 ]]; then iconv -c -f UTF-16 -t UTF-8 <"$1" 2>/dev/null; else cat <"$1"; fi
}

# as_lines FILE: as_text, with an LF at the end of each line.
as_lines() {
  if [[ $form == cr ]]; then tr '\r' '\n' <"$1"; else as_text "$1"; fi
}
