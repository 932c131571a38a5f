#!/bin/sh
# with_compiler.sh COMPILER COMMAND...: runs a compiler's COMMAND with COMPILER in its place.
compiler=$1
shift 2
exec "$compiler" "$@"
