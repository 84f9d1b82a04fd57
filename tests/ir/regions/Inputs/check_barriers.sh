# Usage: check_barriers.sh SOURCE OUTPUT
# Checks that the functions of OUTPUT that come from a `goes_*` of SOURCE have no barrier, and that
# those from a `stays_*` have every barrier that they have in the file OUTPUT.before.
set -eu

# Prints how many barriers the functions have whose names start with $1, in the file $2.
count() {
  awk -v name="@$1[._]*(omp_[a-z_.0-9]*)?[(]" '
    /^define/ { inside = $0 ~ name }
    inside && /call void @__kmpc_barrier/ { barriers++ }
    END { print barriers + 0 }' "$2"
}

status=0
for name in $(grep -oE '\b(goes|stays)_[a-z_]+' "$1" | sort -u); do
  before=$(count "$name" "$2.before")
  after=$(count "$name" "$2")
  case $name in
    goes_*) wanted=0 ;;
    *) wanted=$before ;;
  esac
  if [ "$before" = 0 ] || [ "$after" != "$wanted" ]; then
    echo "$name: $after of $before barriers are left" >&2
    status=1
  fi
done
exit $status
