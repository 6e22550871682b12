#!/bin/sh
# Compares the same kernel on i386, on a PowerPC G4 and on arm64. docs/kernel-studies.md has the results.
# Most faults are never used by the kernel, so each target gets enough runs for some hundreds that are.
# Usage: study.sh [FOLDER [OPTION]...], with options for upset kernel such as --long-workload
set -eu
out=${1:-study}
[ $# -eq 0 ] || shift

upset kernel --arch i386 --target stack=6000,register=600,data=140000,code=1000 --seed 1 --out "$out/i386" "$@"
for arch in ppc arm64; do
  upset kernel --arch $arch --target stack=6000,register=600,data=280000,code=1000 --seed 1 --out "$out/$arch" "$@"
  # Status 1 only says that this one fails more often.
  upset compare "$out/i386" "$out/$arch" --out "$out/i386-$arch.html" || [ $? -eq 1 ]
done
