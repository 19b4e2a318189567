# rewrite.sh PROGRAM COMMAND...: rewrites PROGRAM in place in several ways. The command must print
# the same each time as it did before.
set -e
program=$1
shift
cp "$program" "$program.original"
"$@" > "$program.expected"
llvm-bolt "$program.original" -o "$program" -reorder-blocks=reverse > "$program.log"
"$@" | cmp - "$program.expected"
for flags in "ext-tsp -reorder-functions=cdsort -split-eh" "normal -reorder-functions=hfsort" "reverse -split-eh"; do
  python3 "$(dirname "$0")/random_profile.py" "$program.original" "$flags" > "$program.profile"
  llvm-bolt "$program.original" -o "$program" -pa -p "$program.profile" -split-functions -split-all-cold \
    -reorder-blocks=$flags > /dev/null
  "$@" | cmp - "$program.expected"
done
cat "$program.log" "$program.expected"
