# shellcheck shell=bash
# Makes a small project with two bugs in two files, and names the optional tools that the box has.
set -eu
mkdir -p origin/lib
cd origin

cat >lib/price.sh <<'END'
# price UNIT_CENTS QUANTITY
price() {
  echo $(($1 + $2))
}
END

cat >lib/tax.sh <<'END'
# with_tax CENTS adds 20 percent.
with_tax() {
  echo $(($1 * 102 / 100))
}
END

cat >test.sh <<'END'
source lib/price.sh
source lib/tax.sh
check() {
  got=$("${@:2}")
  if [[ $got == "$1" ]]; then echo "ok   ${*:2}"; else echo "FAIL ${*:2} is $got, want $1"; failed=1; fi
}
check 750 price 250 3
check 900 with_tax 750
exit "${failed:-0}"
END

cat >serve.sh <<'END'
source lib/price.sh
source lib/tax.sh
echo "<h1>Receipt</h1><details><summary>Three teas</summary>Total: $(with_tax "$(price 250 3)") cents</details>" >receipt.html
exec python3 -m http.server --bind 127.0.0.1 "$1"
END

echo 'Money is in whole cents. Test with: bash test.sh. Serve /receipt.html with: bash serve.sh PORT' >AGENTS.md
echo receipt.html >.gitignore
echo '<h1>Shop</h1>' >index.html

if type git >/dev/null 2>&1; then
  git init -q -b main
  git add .
  git -c user.name=demo -c user.email=demo@example.com commit -qm 'Open the shop'
  echo 'has git'
fi
if type python3 >/dev/null 2>&1; then echo 'has python3'; fi
if { type google-chrome || type chromium; } >/dev/null 2>&1; then echo 'has Chrome'; fi
